#include "base/thread_pool.h"

#include <utility>

#include <unsupported/Eigen/CXX11/ThreadPool>

namespace xla_dev {

// Without spinning, an idle pool takes no time from the streams.
ThreadPool::ThreadPool(int threads)
    : pool_(std::make_unique<Eigen::ThreadPool>(threads, /*allow_spinning=*/false)) {}

ThreadPool::~ThreadPool() = default;

int ThreadPool::size() const { return pool_->NumThreads(); }

void ThreadPool::Schedule(std::function<void()> task) { pool_->Schedule(std::move(task)); }

}  // namespace xla_dev

#include "xla_dev/base/thread_pool.h"

#include <exception>
#include <system_error>
#include <utility>

#include <unsupported/Eigen/CXX11/ThreadPool>

namespace xla_dev {

namespace {

// If Eigen's constructor threw halfway, it would wait for ever for the threads that had started.
struct DeferringEnvironment : Eigen::StlThreadEnvironment {
  EnvThread* CreateThread(std::function<void()> run) {
    try {
      return StlThreadEnvironment::CreateThread(std::move(run));
    } catch (const std::system_error&) {
      *failure = std::current_exception();
      return nullptr;
    }
  }

  std::shared_ptr<std::exception_ptr> failure = std::make_shared<std::exception_ptr>();
};

}  // namespace

ThreadPool::ThreadPool(int threads) {
  const DeferringEnvironment environment;
  // Without spinning, an idle pool takes no time from the streams.
  pool_ = std::make_unique<Eigen::ThreadPoolTempl<DeferringEnvironment>>(
      threads, /*allow_spinning=*/false, environment);
  if (*environment.failure == nullptr) return;
  pool_->Cancel();
  std::rethrow_exception(*environment.failure);
}

ThreadPool::~ThreadPool() = default;

int ThreadPool::size() const { return pool_->NumThreads(); }

void ThreadPool::Schedule(std::function<void()> task) { pool_->Schedule(std::move(task)); }

}  // namespace xla_dev

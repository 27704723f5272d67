#pragma once

#include <functional>
#include <memory>

namespace Eigen {
class ThreadPoolInterface;
}

namespace xla_dev {

// Eigen's work-stealing pool, behind a header that is cheap to include. Thread-safe.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);  // Throws std::system_error if one cannot be started.
  ~ThreadPool();                     // Finishes what is scheduled.

  int size() const;
  void Schedule(std::function<void()> task);

  // For an Eigen::ThreadPoolDevice.
  Eigen::ThreadPoolInterface& eigen() const { return *pool_; }

 private:
  std::unique_ptr<Eigen::ThreadPoolInterface> pool_;
};

}  // namespace xla_dev

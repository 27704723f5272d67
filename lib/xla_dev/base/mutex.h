#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include <absl/base/thread_annotations.h>

namespace xla_dev {

// std::mutex with Clang's thread-safety annotations. A distribution's absl::Mutex is built without
// ThreadSanitizer, which then reports races that are not there.
class ABSL_LOCKABLE Mutex {
 private:
  friend class MutexLock;
  std::mutex mutex_;
};

class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : lock_(mutex.mutex_) {}
  ~MutexLock() ABSL_UNLOCK_FUNCTION() = default;

  // Both release the mutex while they wait, and may return spuriously.
  void Wait(std::condition_variable& condition) { condition.wait(lock_); }
  void WaitFor(std::condition_variable& condition, std::chrono::nanoseconds limit) {
    condition.wait_for(lock_, limit);
  }

 private:
  std::unique_lock<std::mutex> lock_;
};

}  // namespace xla_dev

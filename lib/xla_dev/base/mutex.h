#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include <absl/base/thread_annotations.h>
#include <absl/status/status.h>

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

// Keeps the first error it is given. Thread-safe; reading takes no lock.
class FirstError {
 public:
  void Update(const absl::Status& status) {
    if (status.ok()) return;
    const MutexLock lock(writers_);
    if (!ok()) return;
    error_ = status;
    failed_.store(true, std::memory_order_release);
  }

  bool ok() const { return !failed_.load(std::memory_order_acquire); }
  absl::Status status() const { return ok() ? absl::OkStatus() : error_; }

 private:
  Mutex writers_;
  absl::Status error_;  // Written once, before `failed_`.
  std::atomic<bool> failed_ = false;
};

}  // namespace xla_dev

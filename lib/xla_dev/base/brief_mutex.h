#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include <absl/base/thread_annotations.h>

namespace xla_dev {

// For sections of a few instructions on a hot path. Unlocking is a plain store, which makes it half
// the cost of a Mutex. The price is that nobody is woken: a waiter gives way, and looks again.
class ABSL_LOCKABLE BriefMutex {
 private:
  friend class BriefLock;

  void Wait() {
    constexpr int kYields = 16;
    for (int tries = 0;
         held_.load(std::memory_order_relaxed) || held_.exchange(true, std::memory_order_acquire);
         ++tries) {
      if (tries < kYields) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(std::chrono::microseconds(20));  // Its holder is not running.
      }
    }
  }

  std::atomic<bool> held_ = false;
};

class ABSL_SCOPED_LOCKABLE BriefLock {
 public:
  explicit BriefLock(BriefMutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(mutex) {
    if (mutex_.held_.exchange(true, std::memory_order_acquire)) mutex_.Wait();
  }
  BriefLock(const BriefLock&) = delete;
  BriefLock& operator=(const BriefLock&) = delete;
  ~BriefLock() ABSL_UNLOCK_FUNCTION() { mutex_.held_.store(false, std::memory_order_release); }

 private:
  BriefMutex& mutex_;
};

}  // namespace xla_dev

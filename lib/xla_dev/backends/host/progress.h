#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>

#include "xla_dev/backends/host/spinner.h"
#include "xla_dev/base/mutex.h"

namespace xla_dev {

inline constexpr size_t kCacheLine = 64;

// A count that one thread raises and any thread waits on. Neither takes a lock unless a waiter has
// gone to sleep, and a sleeper is only woken once some waiter's target is reached.
class Progress {
 public:
  bool Reached(uint64_t target) const { return count_.load() >= target; }

  void Advance(uint64_t count) {
    // Both this pair and the one in Await are sequentially consistent, so one sees the other.
    count_.store(count);
    if (count < wake_at_.load()) return;
    {
      const MutexLock lock(mutex_);
      wake_at_.store(kNever);
    }
    advanced_.notify_all();
  }

  void Await(uint64_t target, Spinner& spinner) {
    if (spinner.SpinUntil([&] { return Reached(target); })) return;
    MutexLock lock(mutex_);
    while (!Reached(target)) {
      wake_at_.store(std::min(wake_at_.load(), target));
      if (!Reached(target)) lock.Wait(advanced_);
    }
  }

 private:
  static constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();

  alignas(kCacheLine) std::atomic<uint64_t> count_ = 0;
  alignas(kCacheLine) std::atomic<uint64_t> wake_at_ = kNever;
  Mutex mutex_;
  std::condition_variable advanced_;
};

}  // namespace xla_dev

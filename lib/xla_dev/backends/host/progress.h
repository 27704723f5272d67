#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <vector>

#include "xla_dev/base/mutex.h"
#include "xla_dev/base/spinner.h"

namespace xla_dev {

inline constexpr size_t kCacheLine = 64;

// A count that one thread at a time raises, and any thread waits on. Neither takes a lock unless a
// waiter has gone to sleep or subscribed, and then only once some waiter's target is reached.
class Progress {
 public:
  bool Reached(uint64_t target) const { return count_.load() >= target; }

  void Advance(uint64_t count) {
    // Both this pair and the one in Await are sequentially consistent, so one sees the other.
    count_.store(count);
    if (count >= wake_at_.load()) Notify(count);
  }

  void Await(uint64_t target, Spinner& spinner) {
    if (spinner.SpinUntil([&] { return Reached(target); })) return;
    MutexLock lock(mutex_);
    while (!Reached(target)) {
      wake_at_.store(std::min(wake_at_.load(), target));
      if (!Reached(target)) lock.Wait(advanced_);
    }
  }

  // Has the Advance that reaches `target` call `reached`. False, with no call, if it is too late.
  bool Subscribe(uint64_t target, std::function<void()> reached) {
    const MutexLock lock(mutex_);
    wake_at_.store(std::min(wake_at_.load(), target));
    if (Reached(target)) return false;
    subscribers_.emplace(target, std::move(reached));
    return true;
  }

 private:
  static constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();

  void Notify(uint64_t count) {
    std::vector<std::function<void()>> due;
    {
      const MutexLock lock(mutex_);
      while (!subscribers_.empty() && subscribers_.begin()->first <= count) {
        due.push_back(std::move(subscribers_.extract(subscribers_.begin()).mapped()));
      }
      wake_at_.store(subscribers_.empty() ? kNever : subscribers_.begin()->first);
    }
    advanced_.notify_all();
    for (const std::function<void()>& reached : due) reached();
  }

  alignas(kCacheLine) std::atomic<uint64_t> count_ = 0;
  alignas(kCacheLine) std::atomic<uint64_t> wake_at_ = kNever;
  Mutex mutex_;
  std::condition_variable advanced_;
  std::multimap<uint64_t, std::function<void()>> subscribers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace xla_dev

#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>

#include <absl/base/thread_annotations.h>

#include "xla_dev/base/clock.h"

namespace xla_dev {

// Waits briefly without sleeping, since waking a thread costs a hundred hand-offs.
//
// Spinning only pays if the awaited thread is running on another core. When threads outnumber
// cores it keeps that very thread waiting. So after spins that came to nothing, ever more waits go
// straight to sleep, and one spin that succeeds forgets all that. On one core nothing spins.
class Spinner {
 public:
  // What to do while the host's workers need every core. A worker keeps its own, and offers it to
  // other threads between looks.
  enum class WhenCrowded : uint8_t { kSleep, kYield };

  explicit Spinner(WhenCrowded when_crowded = WhenCrowded::kSleep) : when_crowded_(when_crowded) {}

  // Whether `ready` became true. If not, the caller should sleep.
  template <typename Predicate>
  bool SpinUntil(const Predicate& ready) {
    if (ready()) return true;
    if (!MaySpin()) return false;
    // Waiters may share a spinner. A lost update only changes when the next one spins.
    if (const int skips = skips_.load(kRelaxed); skips > 0) {
      skips_.store(skips - 1, kRelaxed);
      return false;
    }
    const int failures = failures_.load(kRelaxed);
    if (Spin(ready)) {
      if (failures > 0) failures_.store(0, kRelaxed);
      return true;
    }
    if (MaySpin()) {
      failures_.store(std::min(failures + 1, kMostFailures), kRelaxed);
      skips_.store((1 << failures) - 1, kRelaxed);
    }
    return false;
  }

  // Lets time pass without touching shared memory.
  static void Linger(Nanos time) {
    if (!HasSpareCore()) return;
    for (const Nanos end = Now() + time; Now() < end;) Pause();
  }

  // The host's workers, and the helpers of their kernels, count themselves while they are awake.
  static void CountBusyCores(int change);

  // Each executor says how many cores there are. A thread that waits may be pinned, and so cannot
  // tell.
  static void NoteCores(int cores);

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  // Longer than a wake-up, which can exceed 50 us in a busy virtual machine. Otherwise two threads
  // that have fallen asleep never find each other awake again.
  static constexpr Nanos kWorkersSpin = 200 * kMicrosecond;
  // So a wake-up adds a tenth to a wait at most.
  static constexpr Nanos kWaitersSpin = kMillisecond;
  static constexpr int kMostFailures = 7;

  static int Cores();
  static bool HasSpareCore();
  bool MaySpin() const {
    return when_crowded_ == WhenCrowded::kYield ? Cores() > 1 : HasSpareCore();
  }

  // Counts a thread that waits, for as long as it spins.
  struct Waiter {
    Waiter();
    ~Waiter();
    // Whether the waiters have lately been enough to keep a worker from its core.
    static bool AreTooMany(Nanos now);
  };

  template <typename Predicate>
  bool Spin(const Predicate& ready) const {
    constexpr int kLooksPerClockReading = 32;
    const bool is_worker = when_crowded_ == WhenCrowded::kYield;
    std::optional<Waiter> waiter;
    for (Nanos deadline = 0;;) {
      const bool crowded = !HasSpareCore();
      for (int i = 0; i < (crowded ? 1 : kLooksPerClockReading); ++i) {
        if (ready()) return true;
        Pause();
      }
      const Nanos now = Now();
      if (deadline == 0) {
        deadline = now + (is_worker ? kWorkersSpin : kWaitersSpin);
        if (!is_worker) waiter.emplace();
      }
      if (now >= deadline || !MaySpin() || (waiter && Waiter::AreTooMany(now))) return false;
      if (crowded) std::this_thread::yield();
      if (crowded && Now() >= deadline) return false;
    }
  }

  static void Pause() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }

  const WhenCrowded when_crowded_;
  std::atomic<int> failures_ = 0;
  std::atomic<int> skips_ = 0;
};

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

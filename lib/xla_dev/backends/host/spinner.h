#pragma once

#include <algorithm>
#include <atomic>

#include "xla_dev/base/clock.h"

namespace xla_dev {

// Waits briefly without sleeping, since waking a thread costs a hundred hand-offs.
//
// Spinning only pays if the awaited thread is running on another core. When threads outnumber
// cores it keeps that very thread waiting. So after spins that came to nothing, ever more waits go
// straight to sleep, and one spin that succeeds forgets all that.
class Spinner {
 public:
  explicit Spinner(bool enabled) : enabled_(enabled) {}

  // Whether `ready` became true. If not, the caller should sleep.
  template <typename Predicate>
  bool SpinUntil(const Predicate& ready) {
    if (ready()) return true;
    if (!enabled_) return false;
    // Waiters may share a spinner. A lost update only changes when the next one spins.
    if (const int skips = skips_.load(kRelaxed); skips > 0) {
      skips_.store(skips - 1, kRelaxed);
      return false;
    }
    const bool succeeded = Spin(ready);
    const int failures = failures_.load(kRelaxed);
    if (!succeeded) {
      failures_.store(std::min(failures + 1, kMostFailures), kRelaxed);
      skips_.store((1 << failures) - 1, kRelaxed);
    } else if (failures > 0) {
      failures_.store(0, kRelaxed);
    }
    return succeeded;
  }

  // Lets time pass without touching shared memory. On one core it does nothing.
  void Linger(Nanos time) const {
    if (!enabled_) return;
    for (const Nanos end = Now() + time; Now() < end;) Pause();
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  // Longer than a wake-up, which can exceed 50 us in a busy virtual machine. Otherwise two threads
  // that have fallen asleep never find each other awake again.
  static constexpr Nanos kLongestSpin = 200 * kMicrosecond;
  static constexpr int kMostFailures = 7;

  template <typename Predicate>
  static bool Spin(const Predicate& ready) {
    constexpr int kLooksPerClockReading = 32;
    for (Nanos deadline = 0;;) {
      for (int i = 0; i < kLooksPerClockReading; ++i) {
        if (ready()) return true;
        Pause();
      }
      const Nanos now = Now();
      if (deadline == 0) deadline = now + kLongestSpin;
      if (now >= deadline) return false;
    }
  }

  static void Pause() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }

  const bool enabled_;
  std::atomic<int> failures_ = 0;
  std::atomic<int> skips_ = 0;
};

}  // namespace xla_dev

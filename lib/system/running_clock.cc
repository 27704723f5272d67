#include "system/running_clock.h"

#include <atomic>
#include <csignal>
#include <ctime>
#include <mutex>
#include <thread>
#include <utility>

namespace xla_dev {
namespace {

std::atomic<bool> was_continued = false;

// A process is not told that it is stopped. It can only see the gap between two looks at the clock.
class GapCounter {
 public:
  GapCounter() {
    std::signal(SIGCONT, [](int) { was_continued = true; });
    std::thread([this] {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, nullptr);
      while (true) {
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
        Look();
      }
    }).detach();
  }

  Nanos Look() {
    const std::scoped_lock lock(mutex_);
    const Nanos now = Now();
    const Nanos gap = now - std::exchange(last_look_, now);
    // A frozen cgroup, as in `docker pause`, gets no signal.
    const bool frozen = gap > 500 * kMillisecond && ProcessCpuTime() - cpu_time_ < gap / 2;
    if (frozen || now - cpu_time_read_ > 50 * kMillisecond) {
      cpu_time_ = ProcessCpuTime();
      cpu_time_read_ = now;
    }
    // Another thread may have looked before the signal's handler ran, so the last long gap counts
    // too.
    if (was_continued.exchange(false) || frozen) {
      stopped_ += gap + std::exchange(last_long_gap_, 0);
    } else if (gap > 10 * kMillisecond) {
      last_long_gap_ = gap;
    }
    return stopped_;
  }

 private:
  std::mutex mutex_;
  Nanos last_look_ = Now();
  Nanos last_long_gap_ = 0;
  Nanos cpu_time_ = ProcessCpuTime();
  Nanos cpu_time_read_ = Now();
  Nanos stopped_ = 0;
};

}  // namespace

Nanos ProcessCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

Nanos StoppedTime() {
  static auto* const counter = new GapCounter();  // Its thread runs until the process ends.
  return counter->Look();
}

}  // namespace xla_dev

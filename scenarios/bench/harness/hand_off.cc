#include "scenarios/bench/harness/hand_off.h"

#include <atomic>
#include <thread>

#include "reports/stats/statistics.h"
#include "xla_dev/base/affinity.h"
#include "xla_dev/base/clock.h"

namespace xla_dev::bench {

std::optional<double> TimeHandOff() {
  const std::vector<int> cpus = AllowedCpus();
  if (cpus.size() < 2) return std::nullopt;
  // The caller makes the count odd, and the partner makes it even again.
  alignas(128) std::atomic<int64_t> count = 0;
  const std::jthread partner([&](const std::stop_token& stop) {
    const ScopedAffinity pinned({cpus.back()});
    while (!stop.stop_requested()) {
      if (count.load() % 2 == 1) ++count;
    }
  });
  const ScopedAffinity pinned({cpus.front()});

  constexpr size_t kLaps = 15;
  constexpr int kTripsInLap = 100;
  const Nanos deadline = Now() + 10 * kMillisecond;
  std::vector<double> laps;
  while (laps.size() < kLaps) {
    const Nanos start = Now();
    for (int trip = 0; trip < kTripsInLap; ++trip) {
      ++count;
      for (int looks = 1; count.load() % 2 == 1; ++looks) {
        if (looks % 4096 == 0 && Now() > deadline) return std::nullopt;
      }
    }
    laps.push_back(static_cast<double>(Now() - start) / kTripsInLap);
  }
  return Median(laps);
}

}  // namespace xla_dev::bench

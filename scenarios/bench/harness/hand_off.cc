#include "scenarios/bench/harness/hand_off.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "reports/stats/statistics.h"
#include "xla_dev/base/affinity.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/base/units.h"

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

CoreDistance::CoreDistance(std::vector<double> hand_offs) {
  std::ranges::sort(hand_offs);
  if (!hand_offs.empty()) hand_off_ns_ = hand_offs[hand_offs.size() / 4];
}

bool CoreDistance::Holds(const Repetition& repetition) const {
  const auto note = repetition.notes.find(kHandOffNote);
  if (note == repetition.notes.end()) return true;
  // Cores that share a cache and cores that do not are several times as far apart.
  return note->second.front() < 2 * hand_off_ns_ && note->second.front() > hand_off_ns_ / 2;
}

void CoreDistance::KeepTo(std::vector<CaseResult>& group) {
  const auto holds = [this](const Repetition& one) { return Holds(one); };
  for (CaseResult& result : group) {
    constexpr int kFewest = 3;
    repetitions_ += result.repetitions.size();
    if (std::ranges::count_if(result.repetitions, holds) < kFewest) continue;
    // A group's cases share each hand-off, so the repetitions that are left still pair up.
    CaseResult others;
    std::vector<Repetition> all = std::exchange(result.repetitions, {});
    for (Repetition& one : all)
      (Holds(one) ? result : others).repetitions.push_back(std::move(one));
    std::ranges::copy(others.Notes(kHandOffNote), std::back_inserter(other_hand_offs_));
    worst_ = std::max(worst_, {others.Time() / result.Time(), result.name});
  }
}

std::optional<std::string> CoreDistance::Warning() const {
  if (worst_.first < 1 + kWideInterval) return std::nullopt;
  return fmt::format(
      "The machine moved its cores during {} of the repetitions, which are left out: passing data "
      "between two took {}, not {}. {} was then {}× as slow.",
      FormatPercent(static_cast<double>(other_hand_offs_.size()) /
                    static_cast<double>(repetitions_)),
      FormatDuration(Median(other_hand_offs_)), FormatDuration(hand_off_ns_), worst_.second,
      FormatNumber(worst_.first));
}

}  // namespace xla_dev::bench

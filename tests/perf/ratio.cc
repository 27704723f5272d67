#include "tests/perf/ratio.h"

#include <cmath>
#include <cstdlib>
#include <random>

#include "reports/stats/shift.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/status.h"

namespace xla_dev {

void PrintRatio(const std::string& name, double target, const Timer& ours, const Timer& baseline) {
  constexpr int kPairs = 40;
  std::vector<double> our_times;
  std::vector<double> their_times;
  ours();
  baseline();
  for (std::mt19937 random; our_times.size() < kPairs;) {
    const bool we_start = random() % 2 == 0;
    if (we_start) our_times.push_back(ours());
    their_times.push_back(baseline());
    if (!we_start) our_times.push_back(ours());
  }
  // By ranks, since a pair is short enough for one interruption to spoil it.
  std::vector<double> logs(kPairs);
  for (int i = 0; i < kPairs; ++i) logs[i] = std::log(their_times[i] / our_times[i]);
  const Shift shift = PairedShift(logs, 0.025);
  const Ratio ratio{std::exp(shift.estimate), std::exp(shift.low), std::exp(shift.high)};
  fmt::print(
      R"({{"name": "{}", "target": {}, "ratio": {}, "low": {}, "high": {}, "ours_ns": {}, "baseline_ns": {}}})"
      "\n",
      name, target, ratio.estimate, ratio.low, ratio.high, Median(our_times), Median(their_times));
}

void PrintFigure(const std::string& name, double value, double ceiling) {
  fmt::print(R"({{"name": "{}", "value": {}, "ceiling": {}}})"
             "\n",
             name, value, ceiling);
}

void Require(const absl::Status& status) {
  if (status.ok()) return;
  fmt::print(stderr, "{}\n", Message(status));
  std::_Exit(2);
}

}  // namespace xla_dev

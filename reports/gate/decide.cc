#include "reports/gate/decide.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "reports/stats/statistics.h"

namespace xla_dev::gate {
namespace {

using enum BenchmarkVerdict::Result;

constexpr double kFalseAlarmRisk = 0.01;  // For all benchmarks together.
// The chance of passing a benchmark that is worse by exactly its threshold.
constexpr double kFalsePassRisk = 0.05;

void Test(const Shift& alarm, const Shift& clear, BenchmarkVerdict& verdict) {
  SetRatio(alarm, clear, verdict);
  verdict.SetResult(alarm.estimate > verdict.Notable() && alarm.low > 0     ? kRegressed
                    : alarm.estimate < -verdict.Notable() && alarm.high < 0 ? kImproved
                    : clear.high <= verdict.Tolerated()                     ? kPass
                                                                            : kInconclusive);
}

bool LooksSlower(const Shift& alarm, const Shift& clear, const BenchmarkVerdict& verdict) {
  return (clear.low > verdict.Tolerated() && alarm.low > 0) ||
         (clear.estimate > verdict.Tolerated() + kPlainExcess && clear.low > 0);
}

bool MayBeFarSlower(const Shift& clear, const BenchmarkVerdict& verdict) {
  constexpr double kThresholdsOfDoubt = 3;
  const double share = kThresholdsOfDoubt * verdict.threshold;
  const bool is_possible = !verdict.metric.higher_is_better || share < 1;
  return is_possible && clear.high > verdict.metric.LogCostOfChange(share);
}

std::vector<double> LogRatios(const BenchmarkCosts& costs) {
  std::vector<double> logs(std::min(costs.fewest_runs(), kCheckpoints.back()));
  for (size_t i = 0; i < logs.size(); ++i)
    logs[i] = costs.candidate[i].median - costs.base[i].median;
  return logs;
}

// Returns the number of pairs at which the medians were decided, or else the most that are usual.
size_t DecideMedians(const BenchmarkCosts& costs, size_t gated, bool out_of_budget,
                     BenchmarkVerdict& verdict) {
  const std::vector<double> logs = LogRatios(costs);
  Shift alarm{};
  Shift clear{};
  const auto test = [&](size_t pairs) {
    // Few benchmarks reach the later checkpoints, so those get a small share of the risk.
    const double share = (pairs > kUsualMostPairs ? 0.25 : 1.0) / kMedianCheckpoints;
    alarm = PairedShift(std::span(logs).first(pairs),
                        share * kFalseAlarmRisk / static_cast<double>(gated));
    clear = PairedShift(std::span(logs).first(pairs), share * kFalsePassRisk);
    Test(alarm, clear, verdict);
    return !verdict.unsettled();
  };
  size_t passed = 0;
  for (const size_t checkpoint : kCheckpoints) {
    if (checkpoint > logs.size()) break;
    passed = checkpoint;
    if (test(checkpoint)) return checkpoint;
  }
  if (logs.size() != passed && test(logs.size()) && out_of_budget && passed > 0) return passed;
  verdict.SetResult(kInconclusive);
  if (LooksSlower(alarm, clear, verdict)) {
    verdict.Suspect("it looks slower; " + WhatWouldSettlePairs(out_of_budget));
  } else if (passed > 0 && MayBeFarSlower(clear, verdict)) {
    verdict.Suspect("it is too noisy to rule out a slowdown of three times the threshold; " +
                    WhatWouldSettlePairs(out_of_budget));
  }
  verdict.wants_more_pairs =
      logs.size() < kUsualMostPairs || (verdict.suspect && MorePairsMaySettle(verdict));
  return kUsualMostPairs;
}

}  // namespace

ProcessCost ProcessCost::Of(const Sample& sample, const Metric& metric, double value) {
  const Figure& figure = *sample.Find(metric.figure);
  ProcessCost cost{.median = metric.LogCost(value)};
  if (figure.repetitions.size() == 1) {
    cost.mean = figure.mean && *figure.mean > 0 ? metric.LogCost(*figure.mean) : cost.median;
    cost.slow_bursts = cost.mean > cost.median + SlowMargin(0) ? 1 : 0;
    return cost;
  }
  std::vector<double> logs;
  double sum = 0;
  for (const double repetition : figure.repetitions)
    sum += std::exp(logs.emplace_back(metric.LogCost(repetition)));
  cost.mean = std::log(sum / static_cast<double>(logs.size()));
  cost.deviation = RobustDeviation(logs);
  const double slow = cost.median + SlowMargin(cost.deviation);
  for (size_t i = 0; i < logs.size(); ++i) {
    if (logs[i] > slow && (i == 0 || logs[i - 1] <= slow)) ++cost.slow_bursts;
  }
  return cost;
}

size_t BenchmarkCosts::fewest_runs() const { return std::min(base.size(), candidate.size()); }

std::vector<double> Column(const Costs& costs, double ProcessCost::* member) {
  std::vector<double> values(costs.size());
  std::ranges::transform(costs, values.begin(), member);
  return values;
}

double SlowMargin(double deviation) { return std::max(std::log(1.2), 4 * deviation); }

bool MorePairsMaySettle(const BenchmarkVerdict& verdict) {
  const size_t pairs = std::min(verdict.base_runs, verdict.candidate_runs);
  if (pairs >= kCheckpoints.back() || !verdict.ratio || !verdict.low || !verdict.high) return false;
  const double estimate = std::log(*verdict.ratio);
  const double shrink =
      std::sqrt(static_cast<double>(pairs) / static_cast<double>(kCheckpoints.back()));
  const double low = std::lerp(estimate, std::log(*verdict.low), shrink);
  const double half_width = shrink * (std::log(*verdict.high) - estimate);
  return (estimate > verdict.Notable() && low > 0) || half_width <= verdict.Tolerated();
}

std::string WhatWouldSettlePairs(bool out_of_budget) {
  return out_of_budget ? "a larger --budget would settle it"
                       : "a quieter machine or a longer --min-time would settle it";
}

void SetRatio(const Shift& alarm, const Shift& clear, BenchmarkVerdict& verdict) {
  const auto ratio = [](double log) {
    const double value = std::exp(log);
    return std::isnormal(value) ? std::optional(value) : std::nullopt;
  };
  verdict.ratio = ratio(alarm.estimate);
  verdict.low = ratio(alarm.low);
  verdict.high = ratio(clear.high);
}

void DecideByPairs(const BenchmarkCosts& costs, size_t gated, bool out_of_budget,
                   BenchmarkVerdict& verdict) {
  const size_t decided_at = DecideMedians(costs, gated, out_of_budget, verdict);
  if (verdict.result == kRegressed) return;
  const bool has_enough = costs.fewest_runs() >= kPairsToPass;
  FindHiddenCostInPairs(costs, has_enough ? std::max(decided_at, kPairsToPass) : decided_at, gated,
                        verdict);
  if (!has_enough && verdict.effect == Verdict::kPass) verdict.wants_more_pairs = true;
}

bool DecideForSearch(const BenchmarkCosts& costs, size_t gated, BenchmarkVerdict& verdict) {
  constexpr size_t kEarlyCheckpoint = 10;
  constexpr double kEarlyRisk = 0.001;  // Ten pairs that all agree just reach this.
  const size_t pairs = costs.fewest_runs();
  if (pairs == kEarlyCheckpoint) {
    const std::vector<double> logs = LogRatios(costs);
    Test(PairedShift(logs, kEarlyRisk / static_cast<double>(gated)),
         PairedShift(logs, kFalsePassRisk / kMedianCheckpoints), verdict);
    // A pass must rule out a speed-up too, behind which a slowdown may lie.
    return !verdict.unsettled() &&
           (verdict.result != kPass ||
            std::abs(std::log(verdict.ratio.value_or(1))) <= verdict.Notable());
  }
  if (std::ranges::count(kCheckpoints, pairs) == 0) return false;
  DecideMedians(costs, gated, /*out_of_budget=*/false, verdict);
  return !verdict.unsettled() ||
         (pairs >= kPairsToPass && !(verdict.suspect && MorePairsMaySettle(verdict)));
}

void DecideByRuns(const BenchmarkCosts& costs, size_t gated, BenchmarkVerdict& verdict) {
  const std::vector<double> before = Column(costs.base, &ProcessCost::median);
  const std::vector<double> after = Column(costs.candidate, &ProcessCost::median);
  const Shift alarm = UnpairedShift(before, after, kFalseAlarmRisk / static_cast<double>(gated));
  const Shift clear = UnpairedShift(before, after, kFalsePassRisk);
  Test(alarm, clear, verdict);
  if (verdict.unsettled() && LooksSlower(alarm, clear, verdict))
    verdict.Suspect(kMoreRunsWouldSettle);
}

void DecideByOneRun(bool threshold_is_explicit, BenchmarkVerdict& verdict) {
  const double log =
      verdict.metric.LogCost(*verdict.candidate) - verdict.metric.LogCost(*verdict.base);
  verdict.ratio = std::exp(log);
  constexpr double kRounding = 1e-12;  // Lets exactly +10% pass a 10% threshold.
  const double tolerated = verdict.Tolerated() + kRounding;
  verdict.SetResult(std::abs(log) < kRounding ? kPass
                    : !threshold_is_explicit  ? kUnconfirmed
                    : log > tolerated         ? kRegressed
                    : log < -tolerated        ? kImproved
                                              : kPass);
}

}  // namespace xla_dev::gate

#include "reports/gate/decide.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

namespace xla_dev::gate {
namespace {

using enum BenchmarkVerdict::Result;

constexpr double kFalseAlarmRisk = 0.01;  // For all benchmarks together.
constexpr double kFalsePassRisk =
    0.05;  // For each benchmark that is worse by exactly its threshold.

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

// Returns the number of pairs at which the medians were decided, or else all that they may have.
size_t DecideMedians(const BenchmarkCosts& costs, size_t gated, bool out_of_budget,
                     BenchmarkVerdict& verdict) {
  std::vector<double> logs(std::min(costs.fewest_runs(), kUsualMostPairs));
  for (size_t i = 0; i < logs.size(); ++i)
    logs[i] = costs.candidate[i].median - costs.base[i].median;
  const double alarm_risk = kFalseAlarmRisk / static_cast<double>(kMedianCheckpoints * gated);
  const double clear_risk = kFalsePassRisk / kMedianCheckpoints;
  size_t passed = 0;
  for (const size_t checkpoint : kCheckpoints) {
    if (checkpoint > logs.size()) break;
    passed = checkpoint;
    const std::span<const double> seen = std::span(logs).first(checkpoint);
    Test(PairedShift(seen, alarm_risk), PairedShift(seen, clear_risk), verdict);
    if (!verdict.unsettled()) return checkpoint;
  }
  const Shift alarm = PairedShift(logs, alarm_risk);
  const Shift clear = PairedShift(logs, clear_risk);
  Test(alarm, clear, verdict);
  if (out_of_budget && passed > 0 && !verdict.unsettled()) return passed;
  verdict.SetResult(kInconclusive);
  verdict.wants_more_pairs = logs.size() < kUsualMostPairs;
  if (LooksSlower(alarm, clear, verdict)) {
    verdict.Suspect(
        verdict.wants_more_pairs
            ? "it looks slower; a larger --budget would settle it"
            : "it looks slower; a quieter machine or a longer --min-time would settle it");
  }
  return kUsualMostPairs;
}

}  // namespace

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
  constexpr double kRounding =
      1e-12;  // Allows for rounding, so exactly +10% passes a 10% threshold.
  const double tolerated = verdict.Tolerated() + kRounding;
  verdict.SetResult(std::abs(log) < kRounding ? kPass
                    : !threshold_is_explicit  ? kUnconfirmed
                    : log > tolerated         ? kRegressed
                    : log < -tolerated        ? kImproved
                                              : kPass);
}

}  // namespace xla_dev::gate

#include "reports/gate/decide.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "reports/gate/hidden_cost.h"

namespace xla_dev {
namespace {

using enum Ruling::Result;

constexpr double kFalseAlarmRisk = 0.01;  // For all benchmarks together.
constexpr double kFalsePassRisk = 0.05;   // For each that is worse by just its threshold.

void Test(const Shift& alarm, const Shift& clear, Ruling& ruling) {
  SetRatio(alarm, clear, ruling);
  ruling.SetResult(alarm.estimate > ruling.Notable() && alarm.low > 0     ? kRegressed
                   : alarm.estimate < -ruling.Notable() && alarm.high < 0 ? kImproved
                   : clear.high <= ruling.Tolerated()                     ? kPass
                                                                          : kInconclusive);
}

bool LooksSlower(const Shift& alarm, const Shift& clear, const Ruling& ruling) {
  return (clear.low > ruling.Tolerated() && alarm.low > 0) ||
         (clear.estimate > ruling.Tolerated() + kPlainExcess && clear.low > 0);
}

// Returns the number of pairs at which the medians were decided, or else all that they may have.
size_t DecideMedians(const ContestCosts& costs, size_t gated, Ruling& ruling) {
  std::vector<double> logs(std::min(costs.fewest_runs(), kUsualMostPairs));
  for (size_t i = 0; i < logs.size(); ++i)
    logs[i] = costs.candidate[i].median - costs.base[i].median;
  const double alarm_risk = kFalseAlarmRisk / static_cast<double>(kMedianLooks * gated);
  const double clear_risk = kFalsePassRisk / kMedianLooks;
  for (const size_t look : kLooks) {
    if (look > logs.size()) break;
    const std::span<const double> seen = std::span(logs).first(look);
    Test(PairedShift(seen, alarm_risk), PairedShift(seen, clear_risk), ruling);
    if (!ruling.unsettled()) return look;
  }
  const Shift alarm = PairedShift(logs, alarm_risk);
  const Shift clear = PairedShift(logs, clear_risk);
  SetRatio(alarm, clear, ruling);
  ruling.SetResult(kInconclusive);
  ruling.wants_more_pairs = logs.size() < kUsualMostPairs;
  if (LooksSlower(alarm, clear, ruling)) {
    ruling.Suspect(
        ruling.wants_more_pairs
            ? "it looks slower; a larger --budget would settle it"
            : "it looks slower; a quieter machine or a longer --min-time would settle it");
  }
  return kUsualMostPairs;
}

}  // namespace

void SetRatio(const Shift& alarm, const Shift& clear, Ruling& ruling) {
  const auto ratio = [](double log) {
    const double value = std::exp(log);
    return std::isnormal(value) ? std::optional(value) : std::nullopt;
  };
  ruling.ratio = ratio(alarm.estimate);
  ruling.low = ratio(alarm.low);
  ruling.high = ratio(clear.high);
}

void DecideByPairs(const ContestCosts& costs, size_t gated, Ruling& ruling) {
  const size_t decided_at = DecideMedians(costs, gated, ruling);
  if (ruling.result == kRegressed) return;
  const bool has_enough = costs.fewest_runs() >= kPairsToPass;
  FindHiddenCostInPairs(costs, has_enough ? std::max(decided_at, kPairsToPass) : decided_at, gated,
                        ruling);
  if (!has_enough && ruling.effect == Verdict::kPass) ruling.wants_more_pairs = true;
}

void DecideByRuns(const ContestCosts& costs, size_t gated, Ruling& ruling) {
  const std::vector<double> before = Column(costs.base, &ProcessCost::median);
  const std::vector<double> after = Column(costs.candidate, &ProcessCost::median);
  const Shift alarm = UnpairedShift(before, after, kFalseAlarmRisk / static_cast<double>(gated));
  const Shift clear = UnpairedShift(before, after, kFalsePassRisk);
  Test(alarm, clear, ruling);
  if (ruling.unsettled() && LooksSlower(alarm, clear, ruling)) ruling.Suspect(kMoreRunsWouldSettle);
}

void DecideByOneRun(bool threshold_is_explicit, Ruling& ruling) {
  const double log = ruling.metric.LogCost(*ruling.candidate) - ruling.metric.LogCost(*ruling.base);
  ruling.ratio = std::exp(log);
  constexpr double kRounding = 1e-12;  // 110 is not past 10% more than 100.
  const double tolerated = ruling.Tolerated() + kRounding;
  ruling.SetResult(std::abs(log) < kRounding ? kPass
                   : !threshold_is_explicit  ? kUnconfirmed
                   : log > tolerated         ? kRegressed
                   : log < -tolerated        ? kImproved
                                             : kPass);
}

}  // namespace xla_dev

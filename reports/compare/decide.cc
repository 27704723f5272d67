#include "reports/compare/decide.h"

#include <algorithm>
#include <cmath>

#include "reports/shift.h"

namespace xla_dev {
namespace {

constexpr double kFalseAlarmRisk = 0.01;  // For all benchmarks together.
constexpr double kFalsePassRisk = 0.05;   // For each that is worse by just its threshold.

// Grows as the metric gets worse. A counter may be 0, which is as far from 1 as anything gets.
double LogCost(double value, const Metric& metric) {
  constexpr double kLeast = 1e-100;
  const double log = std::log(std::clamp(value, kLeast, 1 / kLeast));
  return metric.higher_is_better ? -log : log;
}

// Of a metric that has got worse by `share` of itself.
double LogCostOfChange(double share, const Metric& metric) {
  return LogCost(metric.higher_is_better ? 1 - share : 1 + share, metric);
}

void SetResult(Ruling::Result result, Ruling& ruling) {
  using enum Ruling::Result;
  ruling.result = result;
  ruling.effect = result == kRegressed                                ? Verdict::kFail
                  : result == kInconclusive || result == kUnconfirmed ? Verdict::kInconclusive
                                                                      : Verdict::kPass;
}

// `alarm` has the bounds for an accusation, and `clear` those for an acquittal.
void SetRatio(const Shift& alarm, const Shift& clear, Ruling& ruling) {
  const auto ratio = [](double log) {
    const double value = std::exp(log);
    return std::isnormal(value) ? std::optional(value) : std::nullopt;
  };
  ruling.ratio = ratio(alarm.estimate);
  ruling.low = ratio(alarm.low);
  ruling.high = ratio(clear.high);
}

void Test(const Shift& alarm, const Shift& clear, Ruling& ruling) {
  using enum Ruling::Result;
  SetRatio(alarm, clear, ruling);
  // Below the threshold, or a change of just that size would be missed half of the time.
  const double least = std::max(0.6 * ruling.threshold, ruling.threshold - 0.02);
  const double notable = LogCostOfChange(least, ruling.metric);
  const double tolerated = LogCostOfChange(ruling.threshold, ruling.metric);
  SetResult(alarm.estimate > notable && alarm.low > 0     ? kRegressed
            : alarm.estimate < -notable && alarm.high < 0 ? kImproved
            : clear.high <= tolerated                     ? kPass
                                                          : kInconclusive,
            ruling);
}

}  // namespace

const char* NameOf(Ruling::Result result) {
  constexpr auto kNames = std::to_array(
      {"failed", "missing", "regressed", "inconclusive", "unconfirmed", "new", "pass", "improved"});
  return kNames.at(static_cast<size_t>(result));
}

void DecideByPairs(const std::vector<double>& base, const std::vector<double>& candidate,
                   size_t gated, Ruling& ruling) {
  std::vector<double> logs(std::min({base.size(), candidate.size(), kLooks.back()}));
  for (size_t i = 0; i < logs.size(); ++i) {
    logs[i] = LogCost(candidate[i], ruling.metric) - LogCost(base[i], ruling.metric);
  }
  const double alarm_risk = kFalseAlarmRisk / static_cast<double>(kLooks.size() * gated);
  const double clear_risk = kFalsePassRisk / kLooks.size();
  for (const size_t look : kLooks) {
    if (look > logs.size()) break;
    const std::span<const double> seen = std::span(logs).first(look);
    Test(PairedShift(seen, alarm_risk), PairedShift(seen, clear_risk), ruling);
    if (ruling.result != Ruling::Result::kInconclusive) return;
  }
  SetRatio(PairedShift(logs, alarm_risk), PairedShift(logs, clear_risk), ruling);
  SetResult(Ruling::Result::kInconclusive, ruling);
}

void DecideByRuns(const std::vector<double>& base, const std::vector<double>& candidate,
                  size_t gated, Ruling& ruling) {
  std::vector<double> before = base;
  std::vector<double> after = candidate;
  for (double& value : before) value = LogCost(value, ruling.metric);
  for (double& value : after) value = LogCost(value, ruling.metric);
  Test(UnpairedShift(before, after, kFalseAlarmRisk / static_cast<double>(gated)),
       UnpairedShift(before, after, kFalsePassRisk), ruling);
}

void DecideByOneRun(bool threshold_is_explicit, Ruling& ruling) {
  using enum Ruling::Result;
  const Metric& metric = ruling.metric;
  const double log = LogCost(*ruling.candidate, metric) - LogCost(*ruling.base, metric);
  ruling.ratio = std::exp(log);
  constexpr double kRounding = 1e-12;  // 110 is not past 10% more than 100.
  const double tolerated = LogCostOfChange(ruling.threshold, metric) + kRounding;
  SetResult(std::abs(log) < kRounding ? kPass
            : !threshold_is_explicit  ? kUnconfirmed
            : log > tolerated         ? kRegressed
            : log < -tolerated        ? kImproved
                                      : kPass,
            ruling);
}

}  // namespace xla_dev

#include "reports/gate/benchmark_verdict.h"

#include <algorithm>
#include <array>
#include <utility>

namespace xla_dev::gate {
namespace {

// Of a metric that has got worse by `share` of itself.
double LogCostOfChange(double share, const Metric& metric) {
  return metric.LogCost(metric.higher_is_better ? 1 - share : 1 + share);
}

}  // namespace

void BenchmarkVerdict::SetResult(Result new_result) {
  using enum Result;
  result = new_result;
  effect = result == kRegressed                                ? Verdict::kFail
           : result == kInconclusive || result == kUnconfirmed ? Verdict::kInconclusive
                                                               : Verdict::kPass;
  suspect = false;
  message.clear();
}

void BenchmarkVerdict::Suspect(std::string why) {
  if (!unsettled()) SetResult(Result::kInconclusive);
  suspect = true;
  message = std::move(why);
}

double BenchmarkVerdict::Tolerated() const { return LogCostOfChange(threshold, metric); }

double BenchmarkVerdict::Notable() const {
  return LogCostOfChange(std::max(0.6 * threshold, threshold - 0.02), metric);
}

const char* NameOf(BenchmarkVerdict::Result result) {
  constexpr auto kNames = std::to_array({"failed", "missing", "regressed", "inconclusive",
                                         "unconfirmed", "new", "inapplicable", "pass", "improved"});
  return kNames.at(static_cast<size_t>(result));
}

}  // namespace xla_dev::gate

#include "reports/gate/benchmark_verdict.h"

#include <array>
#include <cmath>
#include <utility>

namespace xla_dev::gate {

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

void BenchmarkVerdict::FitNewToRatio() {
  // A counter may be 0, of which there is no multiple.
  if (!ratio || !(base > 0) || !(candidate > 0)) return;
  const double fitted = metric.higher_is_better ? *base / *ratio : *base * *ratio;
  constexpr double kRounding = 1e-9;
  if (std::abs(fitted / *candidate - 1) > kRounding) candidate = fitted;
}

double BenchmarkVerdict::Tolerated() const { return metric.LogCostOfChange(threshold); }

double BenchmarkVerdict::Notable() const {
  return metric.LogCostOfChange(LeastRegression(threshold));
}

const char* NameOf(BenchmarkVerdict::Result result) {
  constexpr auto kNames =
      std::to_array({"failed", "missing", "regressed", "inconclusive", "unconfirmed", "accepted",
                     "new", "inapplicable", "pass", "improved"});
  return kNames.at(static_cast<size_t>(result));
}

}  // namespace xla_dev::gate

#include <algorithm>

#include "reports/stats/statistics.h"
#include "scenarios/check/device/burn_in.h"
#include "scenarios/check/device/card_models.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

void JudgeTensorRate(DeviceResults& results, const std::vector<BurnInStretch>& stretches,
                     Check check, const std::string& type, double of_bf16) {
  // The best shapes reach 70% to 85% of the rated figure, and less under lasting load.
  constexpr double kRatedShare = 0.6;
  if (!stretches.back().tensor_rates.contains(type)) {
    results.NotApplicable(check, fmt::format("no {} product ran through cuBLAS", type));
    return;
  }
  std::vector<double> rates;
  for (const BurnInStretch& stretch : stretches) rates.push_back(stretch.tensor_rates.at(type));
  const double rate = Median(rates);
  const CardModel& model = ModelOf(results.device.name);
  // A MIG instance has a part of the cores. A small device multiplies matrices too small to rate.
  const double rated =
      model.bf16_rate == 0 || !IsLargeGpu(results.device)
          ? 0
          : model.bf16_rate * of_bf16 *
                std::min(1.0, 1.0 * results.device.multiprocessors / model.multiprocessors);
  const std::string message = fmt::format(
      "its tensor cores multiply {} at {}{}", type, FormatFlopRate(rate),
      rated > 0 ? fmt::format(", {} of the rated figure", FormatPercent(rate / rated)) : "");
  if (rated == 0 && !results.limits.Find(check)) {
    results.Pass(check, message).value = rate;
    return;
  }
  results.Judge(
      check, rate, message,
      {kRatedShare * rated,
       fmt::format("{} of the rated {}", FormatPercent(kRatedShare), FormatFlopRate(rated)),
       CheckStatus::kWarn,
       {"low clocks, or a low power limit", "see throttle, clock, power and siblings"}});
}

void JudgePowerShare(DeviceResults& results, bool is_full_load) {
  constexpr Check check = Check::kPowerShare;
  if (!results.Require(check, {Gauge::kWatts, Gauge::kLimitWatts})) return;
  const double limit = std::max(results.log(Gauge::kLimitWatts).most, 1.0);
  const double share = results.log(Gauge::kWatts).most / limit;
  const std::string message =
      fmt::format("it reached {} of its power limit of {:.0f} W", FormatPercent(share), limit);
  if (!is_full_load && !results.limits.Find(check)) {
    results.NotApplicable(check, message).value = share;
    results.not_tested.insert(
        "power and cooling at full load, which takes cuBLAS and a whole GPU from Ampere on");
    return;
  }
  results.Judge(
      check, share, message,
      {0.75,
       "DCGM's rule",
       CheckStatus::kWarn,
       {"the load was too low to test power and cooling",
        "see clock and bf16_rate; if the model never draws more, set power_share in --limits"}});
}

}  // namespace

void JudgeTensorCores(DeviceResults& results, const std::vector<BurnInStretch>& stretches) {
  if (results.stopped_by || stretches.empty()) return;
  const bool uses_cublas = stretches.back().uses_cublas;
  if (!stretches.back().copies_to_peer && results.log(Gauge::kNvLinksUp).most > 0)
    results.not_tested.insert(
        "NVLink under lasting load, which takes a peer that two processes may open");
  std::vector<std::string> types;
  for (const auto& entry : stretches.back().tensor_rates) types.push_back(entry.first);
  if (types.empty()) {
    results.NotApplicable(Check::kTensorCores, "the device has no tensor cores");
  } else {
    results.Pass(
        Check::kTensorCores,
        fmt::format("every product of {} on the tensor cores was exact", Join(types, ", ")));
    if (!uses_cublas)
      results.not_tested.insert(
          "the speed of the tensor cores, which takes cuBLAS and a GPU from Ampere on");
  }
  JudgeTensorRate(results, stretches, Check::kBf16Rate, "bf16", 1);
  JudgeTensorRate(results, stretches, Check::kTf32Rate, "tf32", 0.5);
  JudgeTensorRate(results, stretches, Check::kFp8Rate, "fp8", 2);
  JudgePowerShare(results, uses_cublas && results.log(Gauge::kPartitioned).most == 0);
}

}  // namespace xla_dev::check

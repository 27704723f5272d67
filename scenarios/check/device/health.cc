#include <algorithm>
#include <array>

#include "scenarios/check/judges.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {
namespace {

using enum Gauge;

void JudgeThrottling(DeviceResults& results) {
  if (!results.Require(Check::kThrottle, {kThrottleReasons})) return;
  const int reasons = results.BitsSeen(kThrottleReasons);
  if ((reasons & ~kPowerCap) == 0) {
    results.Pass(Check::kThrottle,
                 reasons == 0 ? "no throttling"
                              : "only the power cap held the clocks down, as is usual under load");
    return;
  }
  const Advice advice =
      (reasons & kThermalSlowdown) != 0
          ? Advice{"it overheats", "check the airflow, the fans and the heat sink"}
          : Advice{"the node's power supply sags or has lost a unit",
                   "check the node's power supplies, feeds and cables, and not the card"};
  results.Add({Check::kThrottle, CheckStatus::kFail,
               "the clocks were throttled by " + DescribeThrottling(reasons), advice});
}

void JudgeRecoveryAction(DeviceResults& results) {
  constexpr Check check = Check::kRecoveryAction;
  if (results.Lacks(kRecoveryAction, "the recovery action that the driver asks for")) {
    results.NotApplicable(check, "the driver names no recovery action for this device");
    return;
  }
  if (!results.Require(check, {kRecoveryAction})) return;
  constexpr auto kActions = std::to_array<std::pair<const char*, const char*>>({
      {"no recovery action", ""},
      {"a reset of the GPU", "reset the GPU with nvidia-smi -r, or reboot"},
      {"a reboot", "reboot the node"},
      {"a drain of peer traffic", "drain the jobs that use peer (P2P) traffic, and check again"},
      {"a drain and a reset of the GPU",
       "drain the node, and then reset the GPU with nvidia-smi -r"},
      {"a recovery action", "do what nvidia-smi -q shows as its GPU Recovery Action"},
  });
  const auto action =
      std::min(static_cast<size_t>(results.log(kRecoveryAction).most), kActions.size() - 1);
  CheckResult& result =
      results.Pass(check, fmt::format("the driver asks for {}", kActions.at(action).first));
  if (action == 0) return;
  result.status = CheckStatus::kFail;
  result.advice = {"an earlier error left the device unfit for work", kActions.at(action).second};
}

}  // namespace

void JudgeHealth(DeviceResults& results) {
  const auto lost = std::ranges::find(results.gauges, absl::StatusCode::kDataLoss, &GaugeLog::code);
  if (lost != results.gauges.end()) {
    results.Add({Check::kManagement,
                 CheckStatus::kFail,
                 lost->error,
                 {"the device or its driver is broken", kReturnIt}});
  } else if (std::ranges::any_of(results.gauges,
                                 [](const GaugeLog& log) { return log.readings > 0; })) {
    results.Pass(Check::kManagement, "the device answers health queries");
  } else {
    results.Require(Check::kManagement, {kCelsius});
  }
  if (results.Require(Check::kOtherProcesses, {kProcesses})) {
    const double others = results.log(kProcesses).first;
    results.Judge(Check::kOtherProcesses, others,
                  fmt::format("other processes on the device: {}", others),
                  {0,
                   "an idle device",
                   CheckStatus::kWarn,
                   {"the node is in use, which skews speeds and hides memory from the test",
                    "drain it, and check again"}});
  }

  JudgeThrottling(results);
  JudgeRecoveryAction(results);
}

}  // namespace xla_dev::check

#include <algorithm>

#include "scenarios/check/judges.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {
namespace {

using enum Gauge;

void JudgeThrottling(DeviceResults& results) {
  if (!results.Require("throttle", {kThrottleReasons})) return;
  int reasons = 0;
  for (const double seen : results.log(kThrottleReasons).seen) reasons |= static_cast<int>(seen);
  if ((reasons & ~kPowerCap) == 0) {
    results.Pass("throttle",
                 reasons == 0 ? "no throttling"
                              : "only the power cap held the clocks down, as is usual under load");
    return;
  }
  const Advice advice =
      (reasons & kThermalSlowdown) != 0
          ? Advice{"it overheats", "check the airflow, the fans and the heat sink"}
          : Advice{"its power supply sags", "check the power cables and supplies"};
  results.Add({"throttle", CheckStatus::kFail,
               "the clocks were throttled by " + DescribeThrottling(reasons), advice});
}

const char* ExplainXid(int xid) {
  switch (xid) {
    case 48:
    case 94:
    case 95:
      return "an uncorrectable memory error";
    case 63:
    case 64:
      return "a memory row or page that had to be mended";
    case 74:
      return "an NVLink error";
    case 79:
      return "the GPU fell off the bus";
    case 119:
    case 120:
      return "a fault of the GPU's system processor";
    default:
      return "a fault that NVIDIA's catalogue of Xid errors describes";
  }
}

void JudgeXids(DeviceResults& results) {
  if (!results.Require("xid", {kXid})) return;
  CheckResult& result = results.Pass("xid", "no Xid error during the check");
  std::vector<std::string> numbers;
  for (const double seen : results.log(kXid).seen) {
    const auto xid = static_cast<int>(seen);
    if (xid == 0) continue;
    numbers.push_back(std::to_string(xid));
    result.message =
        fmt::format("the driver reported Xid {} during the check", Join(numbers, ", "));
    // A program's own bug raises these, and another program is using the device.
    const bool may_be_theirs =
        results.log(kProcesses).first > 0 && std::set{13, 31, 43, 45}.contains(xid);
    if (may_be_theirs && result.status == CheckStatus::kFail) continue;
    result.status = may_be_theirs ? CheckStatus::kWarn : CheckStatus::kFail;
    result.advice = may_be_theirs
                        ? Advice{"another process faulted", "check again on an idle device"}
                        : Advice{ExplainXid(xid), kReturnIt};
  }
}

}  // namespace

void JudgeHealth(DeviceResults& results) {
  const auto lost = std::ranges::find(results.gauges, absl::StatusCode::kDataLoss, &GaugeLog::code);
  if (lost != results.gauges.end()) {
    results.Add({"management",
                 CheckStatus::kFail,
                 lost->error,
                 {"the device or its driver is broken", kReturnIt}});
  } else if (std::ranges::any_of(results.gauges,
                                 [](const GaugeLog& log) { return log.readings > 0; })) {
    results.Pass("management", "the device answers health queries");
  } else {
    results.Require("management", {kCelsius});
  }
  if (results.Require("other_processes", {kProcesses})) {
    const double others = results.log(kProcesses).first;
    results.Judge("other_processes", others,
                  fmt::format("other processes on the device: {}", others),
                  {0,
                   "an idle device",
                   CheckStatus::kWarn,
                   {"the node is in use, which skews speeds and hides memory from the test",
                    "drain it, and check again"}});
  }

  JudgeThrottling(results);
  JudgeXids(results);
}

}  // namespace xla_dev::check

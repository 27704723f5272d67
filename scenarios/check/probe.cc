#include "scenarios/check/probe.h"

namespace xla_dev::check {

CheckResult JudgeProbeError(const ProbeWords& words, const absl::Status& error) {
  const Cause cause = CauseOf(error);
  CheckResult result{words.check, CheckStatus::kFail, Message(error), {"", kReturnIt}};
  if (cause == Cause::kTensorCores) {
    result.id = Check::kTensorCores;
    result.advice.cause = "a faulty tensor core, which corrupts results silently";
  } else if (absl::IsDataLoss(error)) {
    result.advice = cause == Cause::kDeviceMemory ? Advice{"faulty device memory", kReturnIt}
                                                  : words.wrong_data;
  } else if (absl::IsDeadlineExceeded(error)) {
    result.message = fmt::format("the device hung during {}: {}", words.doing, result.message);
    result.advice = {"the device or its driver has stopped responding",
                     std::string("look for an Xid in dmesg, then ") + kReturnIt};
  } else if (cause == Cause::kInstallation) {
    result.advice = FaultyInstallation();
    result.circumstantial = true;
  } else if (absl::IsResourceExhausted(error) || cause == Cause::kDeviceInUse) {
    result.advice = {"another process or a limit holds the device or the memory",
                     "stop other work, and check again"};
    result.circumstantial = true;
  } else {
    result.message = fmt::format("the device failed during {}: {}", words.doing, result.message);
    result.advice.cause = cause == Cause::kDeadContext
                              ? "a sticky fault on the device, which kills its context"
                              : "a fault of the device or its driver";
  }
  return result;
}

}  // namespace xla_dev::check

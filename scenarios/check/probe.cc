#include "scenarios/check/probe.h"

#include "scenarios/check/device/burn_in.h"
#include "scenarios/check/device/execution.h"
#include "scenarios/check/device/inventory.h"
#include "scenarios/check/device/memory.h"
#include "scenarios/check/device/pcie.h"
#include "scenarios/check/device/peers.h"
#include "scenarios/check/network/all_reduce.h"
#include "scenarios/check/node/node_files.h"

namespace xla_dev::check {
namespace {

template <typename Probe>
absl::StatusOr<ProbeAnswer> AnswerAs(const std::string& request, Prober& prober) {
  XLA_DEV_ASSIGN_OR_RETURN(const Probe probe, Decode<Probe>(request));
  absl::StatusOr<typename Probe::Reply> reply;
  if constexpr (requires { probe.Run(prober); }) {
    reply = probe.Run(prober);
  } else {
    XLA_DEV_ASSIGN_OR_RETURN(StreamExecutor* const executor,
                             prober.platform().ExecutorForDevice(prober.ordinal));
    reply = probe.Run(*executor, prober);
  }
  XLA_DEV_RETURN_IF_ERROR(reply.status());
  return ProbeAnswer{Encode(*reply)};
}

template <typename... Probes>
absl::Status ServeProbes(Worker& worker) {
  const std::map table = {std::pair(std::string(typeid(Probes).name()), &AnswerAs<Probes>)...};
  Prober prober(worker);
  return worker.Serve<ProbeCall>([&](const ProbeCall& call) {
    prober.ordinal = call.ordinal;
    prober.timeout = call.timeout;
    return table.at(call.type)(call.request, prober);
  });
}

}  // namespace

absl::Status Serve(Worker& worker) {
  return ServeProbes<InventoryProbe, SensorProbe, GaugeProbe, NodeFilesProbe, OpenProbe,
                     LaunchProbe, OrderingProbe, ArithmeticProbe, CopiesProbe, RecoveryProbe,
                     LaunchLatencyProbe, MemoryPatternProbe, MemoryBandwidthProbe, LinkProbe,
                     PeerProbe, AllReduceProbe, BurnInProbe>(worker);
}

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

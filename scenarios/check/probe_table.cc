// Names every probe that a worker serves.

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

}  // namespace xla_dev::check

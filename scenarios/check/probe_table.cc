// Names every probe, and says how requests and replies travel.

#include "scenarios/check/device/burn_in.h"
#include "scenarios/check/device/execution.h"
#include "scenarios/check/device/inventory.h"
#include "scenarios/check/device/memory.h"
#include "scenarios/check/device/pcie.h"
#include "scenarios/check/device/peers.h"
#include "scenarios/check/network/all_reduce.h"
#include "scenarios/check/network/team_rounds.h"
#include "scenarios/check/node/node_files.h"
#include "scenarios/check/plugin/plugin_probes.h"
#include "scenarios/worker/messages_json.h"

#define XLA_DEV_EACH_PROBE(DO) DO(InventoryProbe) DO(SensorProbe) DO(GaugeProbe) DO(NodeFilesProbe) DO(OpenProbe) DO(LaunchProbe) DO(OrderingProbe) DO(ArithmeticProbe) DO(CopiesProbe) DO(RecoveryProbe) DO(LaunchLatencyProbe) DO(MemoryPatternProbe) DO(MemoryBandwidthProbe) DO(LinkProbe) DO(PeerProbe) DO(AllReduceProbe) DO(BurnInProbe)

namespace xla_dev::collectives {
XLA_DEV_FIELDS(CliqueOptions, process, processes, key, interface, timeout)
}  // namespace xla_dev::collectives

namespace xla_dev::check {

template <typename Empty>
  requires std::is_empty_v<Empty>
void to_json(Json& json, const Empty& /*message*/) {  // NOLINT(readability-identifier-naming)
  json = Json::object();
}
template <typename Empty>
  requires std::is_empty_v<Empty>
void from_json(const Json& /*json*/, Empty& /*message*/) {}  // NOLINT(readability-identifier-naming)

XLA_DEV_FIELDS(ProbeCall, type, request, timeout, ordinal)
XLA_DEV_FIELDS(ProbeAnswer, reply)
XLA_DEV_FIELDS(MemoryPatternProbe, share, share_was_chosen)
XLA_DEV_FIELDS(GaugeProbe, gauges)
XLA_DEV_FIELDS(NodeFilesProbe, root, fabric, refused)
XLA_DEV_FIELDS(LinkProbe, direction, together)
XLA_DEV_FIELDS(PeerProbe, peer)
XLA_DEV_FIELDS(AllReduceProbe, devices, memory_share, folder, clique)
XLA_DEV_FIELDS(BurnInProbe, ring, duration, holds_peak)

XLA_DEV_FIELDS(GaugeLog, readings, first, last, most, sum, seen, code, error)
XLA_DEV_FIELDS(Inventory, devices, installation, gauges)
XLA_DEV_FIELDS(LogEvent, kind, address, number, non_fatal, mended, count, time, last_line)
XLA_DEV_FIELDS(KernelLog, error, damage, begins, events, mended)
XLA_DEV_FIELDS(SystemFolder, name, path, texts, errors, bridges)
XLA_DEV_FIELDS(PortFiles, folder, adapter, number, address, is_virtual)
XLA_DEV_FIELDS(NodeFiles, boot_id, time, uptime, accelerators_on_bus, ports, pci_devices,
               memory_controllers, log)
XLA_DEV_FIELDS(LinkProbe::Reply, each, together, numa_node)
XLA_DEV_FIELDS(PeerCopy, from, to, direct, bytes_per_second, nvlink_bytes_per_second)
XLA_DEV_FIELDS(AllReduceProbe::Reply, bytes, bus_bytes_per_second)
XLA_DEV_FIELDS(BurnInStretch, flops_per_second, tensor_rates, elapsed, uses_cublas, copies_to_peer, peer_error)

XLA_DEV_FIELDS(Trial, first, second, outcome, bytes_per_second, error, is_installation, sharing)
XLA_DEV_FIELDS(LinkEnd, nonce, seen, rank, host, devices, floor, island, is_proven)
XLA_DEV_FIELDS(TeamLink, round, own, other, trial)
XLA_DEV_FIELDS(TeamPulse, stage, beat)
XLA_DEV_FIELDS(TeamRecord, session, hosts, devices, members, silent, rounds, trials, opening_trials, links)
XLA_DEV_FIELDS(PluginRequest, client, probe)
XLA_DEV_FIELDS(PluginReply, message, warning, applies)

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

}  // namespace

absl::Status Serve(Worker& worker) {
#define XLA_DEV_ROW(Probe) {typeid(Probe).name(), &AnswerAs<Probe>},
  const std::map<std::string, decltype(&AnswerAs<OpenProbe>)> table = {XLA_DEV_EACH_PROBE(XLA_DEV_ROW)};
#undef XLA_DEV_ROW
  Prober prober(worker);
  return worker.Serve<ProbeCall>([&](const ProbeCall& call) {
    prober.ordinal = call.ordinal;
    prober.timeout = call.timeout;
    return table.at(call.type)(call.request, prober);
  });
}

}  // namespace xla_dev::check

#define XLA_DEV_PROBE_MESSAGE(Probe) XLA_DEV_MESSAGE(xla_dev::check::Probe);
XLA_DEV_EACH_PROBE(XLA_DEV_PROBE_MESSAGE)
#undef XLA_DEV_PROBE_MESSAGE
#undef XLA_DEV_EACH_PROBE

XLA_DEV_MESSAGE(xla_dev::check::ProbeCall);
XLA_DEV_MESSAGE(xla_dev::check::ProbeAnswer);
XLA_DEV_MESSAGE(xla_dev::check::Verified);
XLA_DEV_MESSAGE(xla_dev::check::Inventory);
XLA_DEV_MESSAGE(xla_dev::check::NodeFiles);
XLA_DEV_MESSAGE(xla_dev::check::LinkProbe::Reply);
XLA_DEV_MESSAGE(xla_dev::check::PeerCopy);
XLA_DEV_MESSAGE(xla_dev::check::AllReduceProbe::Reply);
XLA_DEV_MESSAGE(xla_dev::check::BurnInStretch);
XLA_DEV_MESSAGE(xla_dev::check::PluginRequest);
XLA_DEV_MESSAGE(xla_dev::check::PluginReply);
XLA_DEV_MESSAGE(xla_dev::check::TeamRecord);
XLA_DEV_MESSAGE(xla_dev::check::Trial);
XLA_DEV_MESSAGE(xla_dev::check::LinkEnd);
XLA_DEV_MESSAGE(xla_dev::check::TeamLink);
XLA_DEV_MESSAGE(xla_dev::check::TeamPulse);
XLA_DEV_MESSAGE(std::vector<xla_dev::check::GaugeLog>);
XLA_DEV_MESSAGE(xla_dev::DeviceDescription);
XLA_DEV_MESSAGE(double);

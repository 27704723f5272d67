// How the requests and replies of probes travel, and what the ranks of a team tell each other.

#include "scenarios/check/device/burn_in.h"
#include "scenarios/check/device/execution.h"
#include "scenarios/check/device/inventory.h"
#include "scenarios/check/device/memory.h"
#include "scenarios/check/device/pcie.h"
#include "scenarios/check/device/peers.h"
#include "scenarios/check/network/all_reduce.h"
#include "scenarios/check/network/check_network.h"
#include "scenarios/check/node/node_files.h"
#include "scenarios/check/plugin/plugin_probes.h"
#include "scenarios/check/replay/replay.h"
#include "scenarios/engine/messages_json.h"

namespace xla_dev::collectives {
XLA_DEV_FIELDS(CliqueOptions, process, processes, key, interface, timeout)
}  // namespace xla_dev::collectives

namespace xla_dev::check {

// NOLINTBEGIN(readability-identifier-naming)
template <typename Empty>
  requires std::is_empty_v<Empty>
void to_json(Json& json, const Empty& /*message*/) {
  json = Json::object();
}
template <typename Empty>
  requires std::is_empty_v<Empty>
void from_json(const Json& /*json*/, Empty& /*message*/) {}
// NOLINTEND(readability-identifier-naming)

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
XLA_DEV_FIELDS(BurnInStretch, flops_per_second, tensor_rates, elapsed, uses_cublas, copies_to_peer,
               peer_error)

XLA_DEV_FIELDS(Trial, first, second, outcome, bytes_per_second, error, is_installation, sharing)
XLA_DEV_FIELDS(LinkEnd, nonce, seen, rank, host, devices, floor, island, is_proven)
XLA_DEV_FIELDS(TeamLink, round, own, other, trial)
XLA_DEV_FIELDS(TeamPulse, stage, beat)
XLA_DEV_FIELDS(TeamRecord, session, hosts, devices, members, silent, rounds, trials, opening_trials,
               links)
XLA_DEV_FIELDS(RoundDigests, results, all)
XLA_DEV_FIELDS(ReplayRequest, xla, source, steps, turn, timeout)
XLA_DEV_FIELDS(ReplayReply::Outcome, digests, rounds)
XLA_DEV_FIELDS(ReplayReply, program, compiler, software, result_types, unrepeatable, is_random,
               share_not_finite, unlike_saved, unequal_copies, rounds, outcomes, step_time,
               stepping, checking)
XLA_DEV_FIELDS(PluginRequest, client, probe)
XLA_DEV_FIELDS(PluginReply, message, warning, applies)

}  // namespace xla_dev::check

XLA_DEV_MESSAGE(xla_dev::check::InventoryProbe);
XLA_DEV_MESSAGE(xla_dev::check::SensorProbe);
XLA_DEV_MESSAGE(xla_dev::check::GaugeProbe);
XLA_DEV_MESSAGE(xla_dev::check::NodeFilesProbe);
XLA_DEV_MESSAGE(xla_dev::check::OpenProbe);
XLA_DEV_MESSAGE(xla_dev::check::LaunchProbe);
XLA_DEV_MESSAGE(xla_dev::check::OrderingProbe);
XLA_DEV_MESSAGE(xla_dev::check::ArithmeticProbe);
XLA_DEV_MESSAGE(xla_dev::check::CopiesProbe);
XLA_DEV_MESSAGE(xla_dev::check::RecoveryProbe);
XLA_DEV_MESSAGE(xla_dev::check::LaunchLatencyProbe);
XLA_DEV_MESSAGE(xla_dev::check::MemoryPatternProbe);
XLA_DEV_MESSAGE(xla_dev::check::MemoryBandwidthProbe);
XLA_DEV_MESSAGE(xla_dev::check::LinkProbe);
XLA_DEV_MESSAGE(xla_dev::check::PeerProbe);
XLA_DEV_MESSAGE(xla_dev::check::AllReduceProbe);
XLA_DEV_MESSAGE(xla_dev::check::BurnInProbe);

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
XLA_DEV_MESSAGE(xla_dev::check::ReplayRequest);
XLA_DEV_MESSAGE(xla_dev::check::ReplayReply);
XLA_DEV_MESSAGE(xla_dev::check::TeamRecord);
XLA_DEV_MESSAGE(xla_dev::check::Trial);
XLA_DEV_MESSAGE(xla_dev::check::LinkEnd);
XLA_DEV_MESSAGE(xla_dev::check::TeamLink);
XLA_DEV_MESSAGE(xla_dev::check::TeamPulse);
XLA_DEV_MESSAGE(std::vector<xla_dev::check::GaugeLog>);
XLA_DEV_MESSAGE(xla_dev::DeviceDescription);
XLA_DEV_MESSAGE(double);

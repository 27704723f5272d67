#include "scenarios/check/network/pairing.h"
#include "scenarios/check/plugin/plugin_probes.h"
#include "scenarios/check/probes.h"
#include "scenarios/worker/messages_json.h"

namespace xla_dev::collectives {
XLA_DEV_FIELDS(CliqueOptions, process, processes, key, interface, timeout)
}  // namespace xla_dev::collectives

namespace xla_dev::check {

XLA_DEV_FIELDS(GaugeLog, readings, first, last, most, sum, seen, code, error)
XLA_DEV_FIELDS(Request, probe, ordinal, peer, gauges, memory_share, duration, timeout, log_age,
               root, devices, clique)
XLA_DEV_FIELDS(Figures, value, up, down, numa_node, direct, nvlink_rate, elapsed, bytes,
               tensor_rates, uses_cublas, peer_error)
XLA_DEV_FIELDS(LoggedXid, of_switch, address, number, non_fatal, count)
XLA_DEV_FIELDS(KernelLog, error, damage, begins, xids)
XLA_DEV_FIELDS(SystemFolder, name, path, texts, errors, bridges)
XLA_DEV_FIELDS(NodeFiles, boot_id, time, accelerators_on_bus, ports, pci_devices,
               memory_controllers, log)
XLA_DEV_FIELDS(Reply, figures, found, installation, gauges, gauges_by_device, files)
XLA_DEV_FIELDS(Trial, first, second, outcome, bytes_per_second, error)
XLA_DEV_FIELDS(TeamRecord, hosts, devices, members, silent, rounds, trials, opening_trials)
XLA_DEV_FIELDS(PluginRequest, client, probe)
XLA_DEV_FIELDS(PluginReply, message, warning, applies)

}  // namespace xla_dev::check

XLA_DEV_MESSAGE(xla_dev::check::PluginRequest);
XLA_DEV_MESSAGE(xla_dev::check::PluginReply);
XLA_DEV_MESSAGE(xla_dev::check::Request);
XLA_DEV_MESSAGE(xla_dev::check::Reply);
XLA_DEV_MESSAGE(xla_dev::check::TeamRecord);
XLA_DEV_MESSAGE(xla_dev::check::Trial);

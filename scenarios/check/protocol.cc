#include "scenarios/check/plugin/plugin_probes.h"
#include "scenarios/check/probes.h"
#include "scenarios/worker/messages_json.h"

namespace xla_dev::check {

XLA_DEV_FIELDS(GaugeLog, readings, first, last, most, sum, seen, code, error)
XLA_DEV_FIELDS(Request, probe, ordinal, peer, gauges, memory_share, duration, timeout)
XLA_DEV_FIELDS(Figures, value, up, down, numa_node, direct, elapsed)
XLA_DEV_FIELDS(Reply, figures, found, installation, gauges)
XLA_DEV_FIELDS(PluginRequest, client, probe)
XLA_DEV_FIELDS(PluginReply, message, warning, applies)

}  // namespace xla_dev::check

XLA_DEV_MESSAGE(xla_dev::check::PluginRequest);
XLA_DEV_MESSAGE(xla_dev::check::PluginReply);
XLA_DEV_MESSAGE(xla_dev::check::Request);
XLA_DEV_MESSAGE(xla_dev::check::Reply);

#include "scenarios/plugin/messages_json.h"
#include "scenarios/run/plugin_run.h"

namespace xla_dev::run {

XLA_DEV_FIELDS(PluginRequest, stage, client, source, traces, paths)
XLA_DEV_FIELDS(PluginReply, name, platform, has_profiler, compile_time, input_types, result_types,
               run_time, checked_against, mismatch, previews, timeline)

}  // namespace xla_dev::run

XLA_DEV_MESSAGE(xla_dev::run::PluginRequest);
XLA_DEV_MESSAGE(xla_dev::run::PluginReply);

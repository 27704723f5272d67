#pragma once

#include "scenarios/bench/harness/plugin_context.h"
#include "scenarios/bench/harness/scenario.h"

// The scenarios as they run on a PJRT plug-in. Each has the name of one of the runtime's.
namespace xla_dev::bench::on_plugin {

Scenario StreamsScenario();
Scenario RecoveryScenario();
Scenario TransferScenario();
Scenario DispatchScenario();
Scenario HloScenario();

// The first parameter of a case, which keeps its name apart from the runtime's.
inline Param Runtime() { return Word(kRuntimeParam, kPluginRuntime); }

}  // namespace xla_dev::bench::on_plugin

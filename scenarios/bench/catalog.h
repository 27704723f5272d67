#pragma once

#include <string>

#include <absl/status/status.h>

#include "scenarios/bench/harness/plan.h"
#include "scenarios/bench/harness/scenario.h"

namespace xla_dev::bench {

inline constexpr const char* kCollectivesScenario = "collectives";

// The scenarios of every engine, in the order in which they run.
Catalog BenchCatalog();

Scenario StreamsScenario();
Scenario RecoveryScenario();
Scenario PoolScenario();
Scenario TransferScenario();
Scenario DispatchScenario();
Scenario LaunchScenario();
Scenario MemoryScenario();
Scenario ComputeScenario();
Scenario DuplexScenario();
Scenario PeerScenario();
Scenario CollectivesScenario();
Scenario ShortcutsScenario();
Scenario HloScenario();

// Narrows `selection` to a named set of cases.
absl::Status ApplySuite(const std::string& name, Selection& selection);

}  // namespace xla_dev::bench

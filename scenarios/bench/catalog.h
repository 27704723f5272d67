#pragma once

#include "scenarios/bench/harness/scenario.h"

namespace xla_dev::bench {

// In the order they run.
Catalog BenchCatalog();

Scenario StreamsScenario();
Scenario RecoveryScenario();
Scenario PoolScenario();
Scenario TransferScenario();
Scenario DispatchScenario();
Scenario LaunchScenario();
Scenario MemoryScenario();
Scenario DuplexScenario();
Scenario PeerScenario();
Scenario ShortcutsScenario();
Scenario HloScenario();

}  // namespace xla_dev::bench

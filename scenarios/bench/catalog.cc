#include "scenarios/bench/catalog.h"

namespace xla_dev::bench {

Catalog BenchCatalog() {
  return {StreamsScenario(),  RecoveryScenario(),  PoolScenario(),   TransferScenario(),
          DispatchScenario(), LaunchScenario(),    MemoryScenario(), DuplexScenario(),
          PeerScenario(),     ShortcutsScenario(), HloScenario()};
}

}  // namespace xla_dev::bench

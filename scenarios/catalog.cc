#include "scenarios/catalog.h"

namespace xla_dev {

Catalog BenchCatalog() {
  return {StreamsScenario(),  RecoveryScenario(), PoolScenario(), TransferScenario(),
          DispatchScenario(), LaunchScenario(),   HloScenario()};
}

}  // namespace xla_dev

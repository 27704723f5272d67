#include "scenarios/catalog.h"

namespace xla_dev {

Catalog BenchCatalog() {
  return {StreamsScenario(), RecoveryScenario(), PoolScenario(), TransferScenario(),
          DispatchScenario()};
}

}  // namespace xla_dev

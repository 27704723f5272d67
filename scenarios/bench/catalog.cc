#include "scenarios/bench/catalog.h"

#include <algorithm>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::bench {

Catalog BenchCatalog() {
  return {StreamsScenario(),  RecoveryScenario(),  PoolScenario(),   TransferScenario(),
          DispatchScenario(), LaunchScenario(),    MemoryScenario(), DuplexScenario(),
          PeerScenario(),     ShortcutsScenario(), HloScenario()};
}

absl::Status ApplySuite(const std::string& name, Selection& selection) {
  const std::vector<std::string> known = {"gate"};
  if (name != known.front()) return InvalidArgument("{}", DescribeUnknown("suite", name, known));
  if (!selection.sets.empty() || !selection.modules.empty()) {
    return InvalidArgument(
        "a suite's cases are fixed, so --suite goes with neither --set nor --hlo");
  }
  // None sizes its work by the machine's speed, and none is a bare hand-off between threads, whose
  // time depends on where the scheduler puts them. Stored baselines rely on these names.
  selection.only = {
      "pool/acquire:pooled/threads:1/work:none",
      "transfer/path:literal/direction:h2d/memory:pageable/shape:array/bytes:1048576",
      "transfer/path:literal/direction:h2d/memory:pageable/shape:tuple/bytes:1048576",
      "transfer/path:literal/direction:h2d/memory:pageable/shape:transposed/bytes:1048576",
      "transfer/path:literal/direction:d2h/memory:pageable/shape:array/bytes:1048576",
      "transfer/path:memcpy/direction:h2d/memory:pinned/shape:array/bytes:1048576",
      "transfer/path:memcpy/direction:d2h/memory:pinned/shape:array/bytes:1048576",
      "dispatch/kind:enqueue",
      "launch/cache:hit/op:launch/variables:0/shapes:1",
  };
  if (selection.scenarios.empty()) selection.scenarios = {"pool", "transfer", "dispatch", "launch"};
  if (std::ranges::count(selection.scenarios, "transfer") > 0) {
    selection.sets = {"bytes=1MiB", "shape=array,tuple,transposed"};
  }
  return absl::OkStatus();
}

}  // namespace xla_dev::bench

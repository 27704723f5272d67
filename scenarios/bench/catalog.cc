#include "scenarios/bench/catalog.h"

#include <algorithm>

#include "scenarios/bench/plugin/plugin_scenarios.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::bench {

Catalog BenchCatalog() {
  return {StreamsScenario(),
          on_plugin::StreamsScenario(),
          RecoveryScenario(),
          on_plugin::RecoveryScenario(),
          PoolScenario(),
          TransferScenario(),
          on_plugin::TransferScenario(),
          DispatchScenario(),
          on_plugin::DispatchScenario(),
          LaunchScenario(),
          MemoryScenario(),
          ComputeScenario(),
          DuplexScenario(),
          PeerScenario(),
          CollectivesScenario(),
          ShortcutsScenario(),
          HloScenario(),
          on_plugin::HloScenario()};
}

absl::Status ApplySuite(const std::string& name, Selection& selection) {
  const std::vector<std::string> known = {"gate", "driver"};
  if (std::ranges::count(known, name) == 0)
    return InvalidArgument("{}", DescribeUnknown("suite", name, known));
  if (!selection.sets.empty() || !selection.modules.empty() || !selection.programs.empty() ||
      selection.names_plugin) {
    return InvalidArgument(
        "a suite's cases are fixed, so --suite goes with neither --set nor --hlo, --program or "
        "--plugin");
  }
  // None of the gate's sizes its work by the machine's speed, and none is a bare hand-off between
  // threads, whose time depends on where the scheduler puts them. Stored baselines rely on these
  // names.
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
  std::vector<std::string> scenarios = {"pool", "transfer", "dispatch", "launch"};
  selection.scenario_sets = {{"transfer", "bytes=1MiB"},
                             {"transfer", "shape=array,tuple,transposed"}};
  if (name == "driver") {
    selection.only.insert(
        selection.only.end(),
        {"transfer/path:raw/direction:h2d/memory:pinned/shape:array/bytes:67108864",
         "transfer/path:raw/direction:d2h/memory:pinned/shape:array/bytes:67108864",
         "transfer/path:raw/direction:h2d/memory:pageable/shape:array/bytes:67108864",
         "transfer/path:raw/direction:d2h/memory:pageable/shape:array/bytes:67108864",
         "dispatch/kind:round_trip", "launch/cache:miss/op:launch/variables:0/shapes:1", "memory",
         "compute", "duplex/flow:both"});
    selection.scenario_sets.emplace("transfer", "bytes=64MiB");
    scenarios.insert(scenarios.end(), {"memory", "compute", "duplex"});
  }
  if (selection.scenarios.empty()) selection.scenarios = scenarios;
  return absl::OkStatus();
}

}  // namespace xla_dev::bench

#include "scenarios/bench/catalog.h"

#include <algorithm>

#include "scenarios/bench/xla/xla_scenarios.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::bench {

Catalog BenchCatalog() {
  using enum EngineKind;
  Catalog catalog;
  const auto add = [&](EngineKind engine, const Catalog& scenarios) {
    for (const Scenario& scenario : scenarios) catalog.emplace_back(scenario).engine = engine;
  };
  add(kRuntime,
      {StreamsScenario(), RecoveryScenario(), PoolScenario(), TransferScenario(),
       DispatchScenario(), LaunchScenario(), MemoryScenario(), ComputeScenario(), DuplexScenario(),
       PeerScenario(), CollectivesScenario(), ShortcutsScenario(), HloScenario()});
  add(kPlugin,
      {on_xla::HloScenario(), on_xla::DonationScenario(), on_xla::StreamsScenario(),
       on_xla::RecoveryScenario(), on_xla::TransferScenario(kPlugin), on_xla::DispatchScenario()});
  add(kJax, {on_xla::HloScenario(), on_xla::DonationScenario(), on_xla::StreamsScenario(),
             on_xla::TransferScenario(kJax), on_xla::DispatchScenario(), on_xla::LaunchScenario()});
  return catalog;
}

absl::Status ApplySuite(const std::string& name, Selection& selection) {
  const std::vector<std::string> known = {"gate", "driver"};
  if (std::ranges::count(known, name) == 0)
    return InvalidArgument("{}", DescribeUnknown("suite", name, known));
  if (!selection.sets.empty() || selection.program_engine ||
      selection.named_engine != EngineKind::kRuntime) {
    return InvalidArgument(
        "a suite's cases are fixed, so --suite cannot be used with --set, --hlo, --program, "
        "--plugin or --python");
  }
  // No case of the suite `gate` sizes its work by the machine's speed, and none is a bare hand-off
  // between threads, whose time depends on the scheduler. Stored baselines rely on these names.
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

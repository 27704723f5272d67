#pragma once

#include "scenarios/bench/harness/scenario.h"

// The scenarios as they run on real XLA, through a plug-in or through JAX.
namespace xla_dev::bench::on_xla {

Scenario HloScenario();
Scenario DonationScenario();
Scenario StreamsScenario();
Scenario TransferScenario(EngineKind engine);
Scenario DispatchScenario();
Scenario RecoveryScenario();  // Only a plug-in can be made to fail an upload.
Scenario LaunchScenario();    // Only JAX has a cache of compiled functions.

// The first parameter of a case, which keeps its name apart from other engines'.
inline Param Runtime(const PlanRequest& request) {
  return Word(kRuntimeParam, NamesOf(request.engine).word);
}

// In the order of pjrt::Semantics.
inline std::vector<std::string> SemanticsWords() {
  return {"during_call", "until_done", "zero_copy", "mutable_zero_copy"};
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpTransfer(XlaTestbed& group, const Params& params);

}  // namespace xla_dev::bench::on_xla

#include "scenarios/bench/harness/plugin_context.h"

#include "scenarios/bench/harness/scenario.h"

namespace xla_dev::bench {

absl::StatusOr<std::unique_ptr<Workload>> PluginContext::SetUp(const Scenario& scenario,
                                                               const Params& params) {
  return scenario.set_up_on_plugin(*this, params);
}

absl::StatusOr<Timeline> PluginContext::Trace(TracedTurn take_turn) {
  constexpr size_t kMostSpans = 20'000;
  Timeline timeline;
  XLA_DEV_RETURN_IF_ERROR(take_turn([&](absl::FunctionRef<absl::Status()> measured) {
    XLA_DEV_ASSIGN_OR_RETURN(timeline, client_.Profile(measured, kMostSpans));
    return absl::OkStatus();
  }));
  return timeline;
}

}  // namespace xla_dev::bench

#include "scenarios/bench/harness/runtime_testbed.h"

#include <absl/cleanup/cleanup.h>

#include "scenarios/bench/harness/cache_sweeper.h"
#include "scenarios/bench/harness/scenario.h"
#include "xla_dev/stream_executor/tracer.h"

namespace xla_dev::bench {

RuntimeTestbed::RuntimeTestbed(Backend& backend, HelperRunner run_helper,
                               engine::ProgramSource module, Calibration calibration,
                               ClusterSetup cluster)
    : Testbed(std::move(calibration)),
      backend_(backend),
      allocator_(**backend.allocator(backend.default_ordinal())),
      run_helper_(std::move(run_helper)),
      module_(std::move(module)),
      cluster_(std::move(cluster)),
      monitor_(backend.platform().OpenMonitor(backend.default_ordinal()).value_or(nullptr)) {}

absl::StatusOr<std::unique_ptr<Workload>> RuntimeTestbed::SetUp(const Scenario& scenario,
                                                                const Params& params) {
  return std::get<Scenario::SetUpOnRuntime>(scenario.set_up)(*this, params);
}

absl::StatusOr<Turn::Sweeper> RuntimeTestbed::SweeperFor(const Params& params) {
  if (params.Find(kCachesAxis) == nullptr) return nullptr;
  XLA_DEV_ASSIGN_OR_RETURN(CacheSweeper* const sweeper, Shared<CacheSweeper>());
  return [sweeper] { return sweeper->Sweep(); };
}

// The sensors are read as a repetition ends: the device is still warm, and no clock is running.
void RuntimeTestbed::NoteConditions(std::vector<Repetition>& repetitions) {
  if (!monitor_) return;
  for (const auto& [name, gauge] : {std::pair{kCoreClockNote, Gauge::kCoreMegahertz},
                                    {"memory_clock_mhz", Gauge::kMemoryMegahertz},
                                    {kThrottleNote, Gauge::kThrottleReasons},
                                    {kLinkGenerationNote, Gauge::kLinkGeneration},
                                    {kLinkWidthNote, Gauge::kLinkWidth}}) {
    const absl::StatusOr<double> value = monitor_->Read(gauge);
    for (Repetition& repetition : repetitions) {
      if (value.ok()) repetition.notes[name] = {*value};
    }
  }
}

absl::StatusOr<Timeline> RuntimeTestbed::Trace(TracedTurn take_turn) {
  constexpr size_t kMostSpans = 512;
  XLA_DEV_ASSIGN_OR_RETURN(const auto tracer, Tracer::Create(executor(), kMostSpans));
  XLA_DEV_RETURN_IF_ERROR(take_turn([&](absl::FunctionRef<absl::Status()> measured) {
    tracer->Resume();
    const absl::Cleanup pause = [&] { tracer->Pause(); };
    return measured();
  }));
  return tracer->Finish();
}

}  // namespace xla_dev::bench

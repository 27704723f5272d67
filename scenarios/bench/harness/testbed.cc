#include "scenarios/bench/harness/testbed.h"

#include <absl/cleanup/cleanup.h>

#include "scenarios/bench/harness/scenario.h"
#include "scenarios/engine/small_programs.h"
#include "xla_dev/base/units.h"
#include "xla_dev/stream_executor/tracer.h"

namespace xla_dev::bench {
namespace {

// The start of the compiler and of the device's threads would otherwise count against whichever
// program came first.
absl::Status WarmUpXla(pjrt::Xla& xla) {
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto program,
      engine::LoadedProgram::Load(xla, {.program = engine::MatrixProduct(128, "f32")}));
  return program->RunFirst();
}

}  // namespace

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
  XLA_DEV_ASSIGN_OR_RETURN(CacheSweeper* const sweeper, Shared(CacheSweeper::Create, executor()));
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

XlaTestbed::XlaTestbed(pjrt::Xla& xla, std::span<const UserProgram> programs, CheckedPrograms& kept,
                       Calibration calibration)
    : Testbed(std::move(calibration)), xla_(xla), programs_(programs), kept_(kept) {
  int64_t spare = 128 * kMiB;
  std::erase_if(kept, [&](const auto& entry) {
    if (std::ranges::count(programs, entry.first, &UserProgram::label) > 0) return false;
    const engine::ProgramSurvey& survey = entry.second.survey;
    return (spare -= 2 * survey.input_bytes + survey.result_bytes) < 0;
  });
}

absl::StatusOr<CheckedProgram*> XlaTestbed::ProgramOf(const Params& params) {
  const UserProgram& program =
      *std::ranges::find(programs_, params.word("module"), &UserProgram::label);
  if (const auto found = kept_.find(program.label); found != kept_.end()) return &found->second;
  if (kept_.empty()) XLA_DEV_RETURN_IF_ERROR(WarmUpXla(xla_));
  CheckedProgram checked{.survey = program.survey};
  XLA_DEV_ASSIGN_OR_RETURN(checked.loaded, engine::LoadedProgram::Load(xla_, program.source));
  XLA_DEV_RETURN_IF_ERROR(checked.loaded->RunFirst());
  // Checking can be slow, so it is skipped if the survey has checked the very same results.
  if (Fingerprint(checked.loaded->results()) != program.survey.results_id) {
    XLA_DEV_ASSIGN_OR_RETURN(checked.survey.check,
                             checked.loaded->Check(checked.loaded->results()));
  }
  // The survey timed first steps, which pay for new memory, and under a gate it did so only once.
  // How long a case warms up must depend on neither.
  if (program.survey.step_time < 2 * engine::kShortStep) {
    XLA_DEV_ASSIGN_OR_RETURN(checked.survey.step_time, checked.loaded->TimeWarmStep());
  }
  return &(kept_[program.label] = std::move(checked));
}

absl::StatusOr<std::unique_ptr<Workload>> XlaTestbed::SetUp(const Scenario& scenario,
                                                            const Params& params) {
  return std::get<Scenario::SetUpOnXla>(scenario.set_up)(*this, params);
}

absl::StatusOr<Timeline> XlaTestbed::Trace(TracedTurn take_turn) {
  constexpr size_t kMostSpans = 20'000;
  Timeline timeline;
  XLA_DEV_RETURN_IF_ERROR(take_turn([&](absl::FunctionRef<absl::Status()> measured) {
    XLA_DEV_ASSIGN_OR_RETURN(timeline, xla_.Profile(measured, kMostSpans));
    return absl::OkStatus();
  }));
  return timeline;
}

}  // namespace xla_dev::bench

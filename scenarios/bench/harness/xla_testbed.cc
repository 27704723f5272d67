#include "scenarios/bench/harness/xla_testbed.h"

#include "scenarios/bench/harness/scenario.h"
#include "scenarios/engine/small_programs.h"
#include "xla_dev/base/units.h"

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

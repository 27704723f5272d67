#include "scenarios/bench/plugin/checked_program.h"

#include "xla_dev/base/units.h"

namespace xla_dev::bench::on_plugin {
namespace {

// What the program gives without flags, for the cases that have some.
struct DefaultResults {
  static absl::StatusOr<std::unique_ptr<DefaultResults>> Create(PluginContext& group,
                                                                const Params& params) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto program, plugin::LoadedProgram::Compile(
                                                     group.client(), group.ProgramOf(params)));
    XLA_DEV_RETURN_IF_ERROR(program->RunFirst());
    return std::make_unique<DefaultResults>(DefaultResults{program->results()});
  }

  std::vector<Literal> arrays;
};

absl::StatusOr<std::string> CheckFirstRun(PluginContext& group, const Params& params,
                                          plugin::LoadedProgram& program) {
  // The evaluator is slow, so results that it has agreed with in an earlier process stand.
  const std::string evaluated =
      fmt::format("evaluated {} {}", params.word("module"), Fingerprint(program.results()));
  if (group.memo().contains(evaluated)) return "evaluator";
  XLA_DEV_ASSIGN_OR_RETURN(const std::optional<std::string> reference, program.CheckResults());
  if (reference == "evaluator") group.memo()[evaluated] = 1;
  if (reference) return *reference;
  if (FlagsAmong(params).empty()) return kFirstRun;
  XLA_DEV_ASSIGN_OR_RETURN(const DefaultResults* const usual, group.Shared<DefaultResults>(params));
  XLA_DEV_RETURN_IF_ERROR(program.CheckAgainst("that of the default flags", usual->arrays));
  return kDefaultFlags;
}

}  // namespace

absl::StatusOr<std::unique_ptr<CheckedProgram>> CheckedProgram::Create(PluginContext& group,
                                                                       const Params& params) {
  XLA_DEV_ASSIGN_OR_RETURN(
      auto loaded,
      plugin::LoadedProgram::Compile(group.client(), group.ProgramOf(params), FlagsAmong(params)));
  XLA_DEV_RETURN_IF_ERROR(loaded->RunFirst());
  XLA_DEV_ASSIGN_OR_RETURN(const std::string reference, CheckFirstRun(group, params, *loaded));
  return std::make_unique<CheckedProgram>(
      CheckedProgram{std::move(loaded), Word(kCheckedAgainstParam, reference)});
}

Group PlanProgramGroup(std::vector<const UserProgram*> programs, int64_t copies) {
  std::erase_if(programs, [](const UserProgram* program) { return !program->survey.ok(); });
  Group group{.user_chose_size = true, .programs = programs};
  for (const UserProgram* program : programs) {
    const plugin::ProgramSurvey& survey = *program->survey;
    group.device_bytes += survey.device_bytes;
    group.host_bytes += copies * survey.array_bytes;
    constexpr int64_t kRunsInATurn = 16;
    group.long_turn =
        std::max(group.long_turn, survey.compile_time + kRunsInATurn * survey.first_run_time);
  }
  return group;
}

Case PlanProgramCase(const UserProgram& program, Params params) {
  return {.params = std::move(params), .failure = Message(program.survey.status())};
}

}  // namespace xla_dev::bench::on_plugin

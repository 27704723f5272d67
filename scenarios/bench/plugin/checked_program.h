#pragma once

#include "scenarios/bench/harness/plugin_context.h"
#include "scenarios/bench/harness/scenario.h"
#include "scenarios/plugin/loaded_program.h"

namespace xla_dev::bench::on_plugin {

// The user's program after its first run, whose results have been checked as far as they can be.
struct CheckedProgram {
  // With the flags among `params`.
  static absl::StatusOr<std::unique_ptr<CheckedProgram>> Create(PluginContext& group,
                                                                const Params& params);

  std::unique_ptr<plugin::LoadedProgram> loaded;
  Param checked_against;
};

// A group with room for `copies` of each program's arrays, and time for each to compile and run.
Group PlanProgramGroup(std::vector<const UserProgram*> programs, int64_t copies);

// A case of `program` that has failed already, if its survey did.
Case PlanProgramCase(const UserProgram& program, Params params);

}  // namespace xla_dev::bench::on_plugin

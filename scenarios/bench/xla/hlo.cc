#include "scenarios/bench/shared/module_findings.h"
#include "scenarios/bench/xla/program_runs.h"

namespace xla_dev::bench::on_xla {
namespace {

// The program as it is, and then with each setting of the flags.
Group PlanSweep(const UserProgram& program, const std::vector<Params>& settings) {
  Group group = PlanProgramGroup({&program}, 2);
  const Param module = Word("module", program.label);
  group.cases.emplace_back(PlanProgramCase(program, {{module}})).is_baseline = true;
  for (Params setting : settings) {
    setting.list.insert(setting.list.begin(), module);
    if (program.failure.empty()) group.cases.push_back({.params = setting});
  }
  return group;
}

// The programs take turns, so that they can be ranked.
Group PlanRace(const std::vector<const UserProgram*>& programs) {
  Group group = PlanProgramGroup(programs, 2);
  for (const UserProgram* program : programs) {
    group.cases.emplace_back(PlanProgramCase(*program, {{Word("module", program->label)}}))
        .is_baseline = !group.programs.empty() && program == group.programs.front();
  }
  return group;
}

absl::StatusOr<std::vector<Group>> PlanPrograms(const PlanRequest& request) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Params> settings, request.choices.FlagSettings());
  std::vector<const UserProgram*> all;
  for (const UserProgram& program : request.programs) all.push_back(&program);
  std::vector<Group> groups = {PlanRace(all)};
  const int64_t free = request.device.free_memory;
  if (!settings.empty() || (free > 0 && groups[0].device_bytes + groups[0].host_bytes > free / 2)) {
    groups.clear();
    for (const UserProgram* program : all) groups.push_back(PlanSweep(*program, settings));
  }
  for (Group& group : groups) {
    group.memo = {{kPeakFlops, std::llround(request.peaks.flops_per_second)},
                  {kPeakBytes, std::llround(request.peaks.bytes_per_second)}};
  }
  return groups;
}

}  // namespace

Scenario HloScenario() {
  return {
      .name = "hlo",
      .question = "How long does your program take to compile and to run?",
      .axes = {ModuleAxis(), FlagAxis()},
      .table = {.params = {"module"},
                .figures = {{"queued", kQueuedNote, Quantity::kTime},
                            {"arithmetic", kFlopsNote, Quantity::kFlopRate},
                            {"memory", kMemoryNote, Quantity::kBytes},
                            {"compile", kCompileNote, Quantity::kTime},
                            {"first run", kFirstRunNote, Quantity::kTime}},
                .speed_header = "speed against the first",
                .caption = "A run is a launch and the wait for it, with the inputs on the device. "
                           "Queued is a step's time when two more are launched ahead. Bytes, "
                           "arithmetic and memory are as XLA counts them."},
      .plan = PlanPrograms,
      .set_up = SetUpProgram,
      .conclude = ConcludePrograms,
      .modules = Scenario::Modules::kNeeded,
  };
}

}  // namespace xla_dev::bench::on_xla

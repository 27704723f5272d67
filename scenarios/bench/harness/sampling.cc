#include "scenarios/bench/harness/sampling.h"

#include <algorithm>

namespace xla_dev::bench {

Sampling Sampling::For(const std::vector<Stage>& stages, bool quick, Nanos spent) {
  Sampling sampling =
      quick ? Sampling{3, 4, 12, 0, 8 * kSecond} : Sampling{4, 6, 24, 0, 52 * kSecond};
  // A program on XLA gets a time that grows with what it takes to compile and to run. A sweep gets
  // that for each setting.
  const int64_t compilations = quick ? 3 : 6;
  const int64_t steps = quick ? 20 : 60;
  std::map<std::pair<int, const UserProgram*>, int64_t> settings;
  for (const Stage& stage : stages) {
    for (const Plan& plan : stage) {
      for (const Group& group : plan.groups) {
        if (plan.xla == nullptr || group.programs.empty()) return sampling;
        for (const UserProgram* program : group.programs) {
          int64_t& count = settings.try_emplace({plan.device.ordinal, program}, 1).first->second;
          count += std::ranges::count_if(
              group.cases, [](const Case& one) { return !FlagsAmong(one.params).empty(); });
        }
      }
    }
  }
  Nanos allowed = (quick ? 5 : 15) * kSecond;
  for (const auto& [key, count] : settings) {
    const engine::ProgramSurvey& survey = key.second->survey;
    allowed += count * (compilations * survey.compile_time + steps * survey.step_time);
  }
  sampling.fewest = 2;
  // A program's time is quoted by itself, and a run that stops early sees too little of its drift.
  if (!quick) sampling.shortest = 15 * kSecond - spent;
  // A little is kept back for a pass that takes longer than the one before, and for the report.
  sampling.budget = std::max<Nanos>(allowed - allowed / 16 - spent, 1);
  return sampling;
}

}  // namespace xla_dev::bench

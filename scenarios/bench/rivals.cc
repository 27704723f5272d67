#include "scenarios/bench/rivals.h"

#include <algorithm>

#include "scenarios/bench/shared/queries.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

// A program with the default flags, on one engine and one device.
struct Rival {
  std::string EngineName() const { return outcome->plan->xla->CompilerName(); }

  Outcome* outcome;
  const UserProgram* program;
  CaseResult result;
};

std::vector<Rival> FindRivals(std::vector<Outcome>& outcomes) {
  std::vector<Rival> rivals;
  for (Outcome& outcome : outcomes) {
    if (outcome.plan->xla == nullptr || outcome.plan->scenario->name != "hlo" ||
        !outcome.plan->concludes)
      continue;
    for (const Group& group : outcome.plan->groups) {
      for (const UserProgram* program : group.programs) {
        const auto found = std::ranges::find_if(outcome.cases, [&](const CaseResult& one) {
          return !one.error && one.params.word("module") == program->label &&
                 FlagsAmong(one.params).empty();
        });
        if (found != outcome.cases.end()) rivals.push_back({&outcome, program, *found});
      }
    }
  }
  return rivals;
}

// The first engine's run of the same program, or else the same engine's first program.
const Rival& FirstOf(const std::vector<Rival>& rivals, const Rival& rival) {
  const auto first = std::ranges::find_if(rivals, [&](const Rival& other) {
    return other.program->label == rival.program->label &&
           other.result.device == rival.result.device;
  });
  return &*first != &rival ? *first : *std::ranges::find(rivals, rival.outcome, &Rival::outcome);
}

}  // namespace

std::optional<profile::Explanation> CompareRivals(std::vector<Outcome>& outcomes) {
  std::optional<profile::Explanation> largest;
  const std::vector<Rival> rivals = FindRivals(outcomes);
  for (const Rival& rival : rivals) {
    const Rival& first = FirstOf(rivals, rival);
    CaseResult later = rival.result;
    CaseResult earlier = first.result;
    const size_t pairs = std::min(later.repetitions.size(), earlier.repetitions.size());
    for (CaseResult* one : {&later, &earlier}) one->repetitions.resize(pairs);
    const std::optional<Ratio> ratio = PairedRatio(later.Times(), earlier.Times());
    if (&first == &rival || !ratio) continue;
    const auto add = [&](Finding finding, const char* cause) {
      finding.values = {{"module", rival.program->label}, {"cause", std::string(cause)}};
      finding.scenario = rival.result.scenario;
      finding.device = rival.result.device;
      finding.engine = rival.outcome->plan->scenario->engine;
      rival.outcome->findings.push_back(AsAnswer(std::move(finding), ""));
    };
    const bool by_engine = first.outcome != rival.outcome;
    if (by_engine)
      add(Contrast(rival.program->label + " with " + rival.EngineName(), later,
                   "with " + first.EngineName(), earlier),
          "engines");

    const bool is_slower = ratio->estimate > 1;
    const Rival& slow = is_slower ? rival : first;
    const Rival& fast = is_slower ? first : rival;
    const auto ledger_of = [&](const Rival& one) {
      return one.program->survey.ledger.ScaledTo((&one == &rival ? later : earlier).Time() /
                                                 kSecond);
    };
    if (ledger_of(slow).Total() == 0 || ledger_of(fast).Total() == 0) continue;
    if (!largest) largest.emplace();
    if (!IsClear(*ratio)) continue;
    const profile::Explanation explanation =
        profile::Explain(ledger_of(fast), ledger_of(slow), /*is_confirmed=*/true);
    add({fmt::format("Why {} is slower. {}", by_engine ? slow.EngineName() : slow.program->label,
                     Join(profile::DescribeReasons(explanation), " "))},
        "explanation");
    if (!explanation.empty() &&
        (largest->empty() || explanation[0].seconds > largest->front().seconds))
      largest = explanation;
  }
  return largest;
}

}  // namespace xla_dev::bench

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "reports/formats/json.h"
#include "reports/history/history.h"

namespace xla_dev::history {
namespace {

bool BeganBy(const History& history, const SeriesStep& step, const std::string& until) {
  if (const std::optional<double> limit = ParseDate(until)) {
    const std::optional<double> date = ParseDate(history.revisions[step.revision].date);
    return date && date <= limit;
  }
  return std::ranges::any_of(
      std::span(history.revisions).subspan(step.revision),
      [&](const Revision& later) { return IsSameCommit(later.commit, until); });
}

// The latest date, or else the newest commit.
std::string DescribeThePresent(const History& history) {
  const auto date_of = [](const Revision& revision) { return ParseDate(revision.date); };
  if (!std::ranges::min(history.revisions | std::views::transform(date_of)))
    return history.revisions.back().commit;
  return std::ranges::max(history.revisions, {}, date_of).date;
}

double LogSizeOf(const Acceptance& rule) {
  return rule.share ? std::log1p(*rule.share) : std::log(rule.factor.value_or(INFINITY));
}

// A rule accepts one step of a benchmark in each environment, so it cannot hide the next one.
void AcceptStepsOfOneLine(const History& history, std::vector<SeriesStep*> steps,
                          const BenchmarkRules& applied) {
  const auto accept_first = [&](const Acceptance& rule) {
    for (SeriesStep* step : steps) {
      if (step->status >= SeriesStep::Status::kAccepted ||
          !rule.Covers(history.revisions[step->revision].commit, step->extent, applied.metric) ||
          (!rule.until.empty() && !BeganBy(history, *step, rule.until)))
        continue;
      step->status = SeriesStep::Status::kAccepted;
      step->note = rule.Describe();
      return;
    }
  };
  // The rules that can serve the fewest steps choose first. Each takes the oldest that it covers.
  std::vector<Acceptance> rules = applied.acceptances;
  std::ranges::stable_sort(rules, {}, [](const Acceptance& rule) {
    return std::tuple(rule.commit.empty(), rule.until.empty(), ParseDate(rule.until),
                      rule.until.empty() ? 0 : LogSizeOf(rule));
  });
  std::ranges::sort(steps, {}, &SeriesStep::revision);
  std::ranges::for_each(rules, accept_first);
}

}  // namespace

void AcceptIntendedSteps(History& history, const Policy& policy) {
  std::map<std::pair<size_t, std::string>, std::vector<SeriesStep*>> by_line;
  for (SeriesStep& step : history.steps) by_line[{step.subject, step.environment}].push_back(&step);
  for (const auto& [line, steps] : by_line) {
    const Subject& subject = history.subjects[line.first];
    BenchmarkRules rules = policy.RulesFor(subject.id.value_or(BenchmarkId{subject.name}));
    rules.metric.higher_is_better = subject.higher_is_better;
    AcceptStepsOfOneLine(history, steps, rules);
  }
  history.RankSteps();
}

std::vector<std::string> RulesToAccept(
    const History& history, absl::FunctionRef<std::string(const std::string& name)> pattern_for) {
  std::vector<std::string> rules;
  const std::string present = DescribeThePresent(history);
  for (const SeriesStep& step : history.steps) {
    if (step.status >= SeriesStep::Status::kAccepted) continue;
    const Subject& subject = history.subjects[step.subject];
    // Later runs refine the size of the step, and that must not make it new.
    const double size = std::exp(std::max(step.extent, std::log(step.ratio)) +
                                 std::max(subject.least_step, 2 * step.noise));
    constexpr double kLargestFactor = 1e6;
    rules.push_back(
        DumpJsonLine({{"match", pattern_for(subject.name)},
                      {"accept", size < kLargestFactor
                                     ? Json(fmt::format("{:.2f}x", std::ceil(100 * size) / 100))
                                     : Json(true)},
                      {"until", present},
                      {"reason", history.Describe(step)}}));
    rules.back() = Trim(rules.back());
  }
  return rules;
}

}  // namespace xla_dev::history

#include "reports/history/history.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "reports/stats/statistics.h"

namespace xla_dev::history {

const char* NameOf(SeriesStep::Status status) {
  constexpr auto kNames = std::to_array(
      {"holds", "suspect", "unconfirmed", "accepted", "machine", "recovered", "improved"});
  return kNames.at(static_cast<size_t>(status));
}

void History::RankSteps() {
  std::ranges::sort(steps, {}, [&](const SeriesStep& step) {
    const Subject& subject = subjects[step.subject];
    return std::tuple(std::max(step.status, SeriesStep::Status::kSuspect),
                      revisions.size() - step.revision, step.status, !subject.is_suite,
                      -std::abs(std::log(step.ratio)), std::string_view(subject.name),
                      std::string_view(step.environment));
  });
}

std::vector<std::optional<double>> LatestChanges(const History& history) {
  std::vector<std::optional<double>> changes(history.subjects.size());
  for (const Line& line : history.lines) {
    if (line.values.size() < 2) continue;
    const double before = Median({line.values.begin(), line.values.end() - 1});
    const double change = line.values.back() == before ? 1 : line.values.back() / before;
    std::optional<double>& furthest = changes[line.subject];
    if (change >= 0 && (!furthest || std::abs(std::log(change)) > std::abs(std::log(*furthest))))
      furthest = change;
  }
  return changes;
}

std::vector<size_t> History::RankSubjects() const {
  std::vector<size_t> first_step(subjects.size(), steps.size());
  for (size_t i = steps.size(); i-- > 0;) first_step[steps[i].subject] = i;
  const std::vector<std::optional<double>> changes = LatestChanges(*this);
  std::vector<size_t> ranked(subjects.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::sort(ranked, {}, [&](size_t i) {
    return std::tuple(first_step[i], -std::abs(std::log(changes[i].value_or(1))),
                      std::string_view(subjects[i].name));
  });
  return ranked;
}

}  // namespace xla_dev::history

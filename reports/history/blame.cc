#include <algorithm>

#include <fmt/format.h>

#include "reports/history/series.h"
#include "reports/model/context.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/text.h"

namespace xla_dev::history {

Blame::Blame(const RunSet& set, const History& history, const std::vector<Series>& series)
    : set_(set), history_(history), series_(series) {
  for (const Run& run : set.runs) {
    if (run.is_control) {
      controls_.push_back(&run);
    } else {
      machines_[{run.environment, run.revision}] = &run.machine;
    }
  }
}

std::string Blame::DescribeSoftwareChange(const SeriesStep& step) const {
  std::vector<std::string> changes;
  const Machine& earlier = *machines_.at({step.environment, step.previous});
  for (const auto& [fact, value] : *machines_.at({step.environment, step.revision})) {
    const auto old = earlier.find(fact);
    if (fact != kClockFact && old != earlier.end() && old->second != value)
      changes.push_back(fmt::format("the {} went from {} to {}", fact, old->second, value));
  }
  return Join(changes, ", and ");
}

std::optional<double> Blame::ShareInControls(size_t line, const SeriesStep& step) const {
  const std::vector<size_t> lines =
      series_[line].members.empty() ? std::vector{line} : series_[line].members;
  std::vector<double> shifts;
  for (const Run* control : controls_) {
    if (control->environment != step.environment || control->revision != step.previous ||
        ParseDate(control->date) < ParseDate(history_.revisions[step.revision].date))
      continue;
    std::map<size_t, double> again;
    for (const Run::Value& value : control->values) again[value.subject] = value.value;
    for (const size_t index : lines) {
      const Line& one = history_.lines[index];
      const auto point = std::ranges::lower_bound(one.revisions, control->revision);
      if (!again.contains(one.subject) || point == one.revisions.end() ||
          *point != control->revision)
        continue;
      const Subject& subject = history_.subjects[one.subject];
      shifts.push_back(subject.LogCost(again[one.subject]) -
                       subject.LogCost(one.values[point - one.revisions.begin()]));
    }
  }
  if (shifts.empty()) return std::nullopt;
  const Subject& subject = history_.subjects[step.subject];
  return Median(shifts) / (subject.LogCost(step.after) - subject.LogCost(step.before));
}

void Blame::Weigh(size_t line, size_t point, SeriesStep& step) const {
  using enum SeriesStep::Status;
  const Revision& previous = history_.revisions[step.previous];
  const bool is_suite = history_.subjects[step.subject].is_suite;
  const std::string software = DescribeSoftwareChange(step);
  step.has_same_code = !step.is_gradual && history_.revisions[step.revision].HasCodeOf(previous);
  if (!software.empty()) step.note = "at the same time " + software;

  const auto suspect = [&](const std::string& why) {
    if (step.is_open()) step.status = kSuspect;
    step.note += (step.note.empty() ? "" : "; ") + why;
  };
  const std::vector<uint32_t>& measures = series_[line].measures;
  if (!is_suite) {
    const Work& work = set_.measures[measures[point]].work;
    if (const auto why = work.WhyDifferent(set_.measures[measures[point - 1]].work))
      return suspect(*why);
  }
  if (!step.is_open() || !software.empty()) return;
  if (step.has_same_code) {
    // The rest of the suite rules out the machine, and earlier nights have cleared the commit.
    if (!series_[line].suite || history_.revisions[step.revision].commit != previous.commit)
      return suspect("the code is the same, so the machine or a dependency has changed");
    step.note =
        "the commit is the same and the suite did not move with it, so look at its dependencies "
        "and inputs";
    return;
  }

  const std::optional<double> share = ShareInControls(line, step);
  if (share > 2.0 / 3 && is_suite) {
    step.status = kMachine;
    step.note = fmt::format("{} is as slow when it is measured again", previous.Name());
  } else if (share > 2.0 / 3) {
    step.has_same_code = true;
    suspect(fmt::format(
        "{} is as slow when it is measured again, so the machine or a dependency has changed",
        previous.Name()));
  } else if (share && *share < 1.0 / 3) {
    step.note = fmt::format("{} is still fast when it is measured again", previous.Name());
  } else if (is_suite) {
    suspect(fmt::format(
        "its benchmarks moved together, as they do on a slower machine; to settle it, measure {} "
        "again and add that run to the others",
        previous.commit.empty() ? "the code of " + previous.Name() : previous.Name()));
  }
}

}  // namespace xla_dev::history

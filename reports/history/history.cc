#include "reports/history/history.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "reports/history/levels.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/text.h"

namespace xla_dev::history {
namespace {

class StepFinder {
 public:
  StepFinder(History& history, const std::vector<Run>& runs) : history_(history), runs_(runs) {}

  void Find() {
    GatherLines();
    FindLevels(series_);
    for (size_t line = 0; line < series_.size(); ++line) AddSteps(line);
    AddHardwareChanges();
  }

 private:
  void GatherLines() {
    std::map<std::string, std::map<size_t, std::vector<const Run*>>> grouped;
    for (const Run& run : runs_) {
      grouped[run.hardware][run.revision].push_back(&run);
      machines_.try_emplace({run.hardware, run.revision}, &run.machine);
    }
    lines_of_.resize(history_.subjects.size());
    std::vector<std::vector<double>> values(history_.subjects.size());
    for (const auto& [hardware, revisions] : grouped) {
      for (const auto& [revision, runs] : revisions) {
        std::vector<size_t> measured;
        for (const Run* run : runs) {
          for (const auto& [subject, value] : run->values) {
            if (values[subject].empty()) measured.push_back(subject);
            values[subject].push_back(value);
          }
        }
        for (const size_t subject : measured)
          AddPoint(subject, hardware, revision, std::exchange(values[subject], {}));
      }
    }
  }

  void AddPoint(size_t subject, const std::string& hardware, size_t revision,
                const std::vector<double>& values) {
    std::vector<size_t>& own = lines_of_[subject];
    if (own.empty() || history_.lines[own.back()].hardware != hardware) {
      own.push_back(history_.lines.size());
      history_.lines.push_back({subject, hardware});
      series_.emplace_back();
    }
    Line& line = history_.lines[own.back()];
    line.revisions.push_back(revision);
    line.values.push_back(Median(values));
    series_[own.back()].costs.push_back(history_.subjects[subject].LogCost(line.values.back()));
    series_[own.back()].runs.push_back(values.size());
  }

  // Each level is held against that of the last step, so that small changes add up to one.
  void AddSteps(size_t line) {
    const LevelSeries& series = series_[line];
    const double least = history_.subjects[history_.lines[line].subject].least_step;
    double reference = series.levels.front().cost;
    for (size_t i = 1; i < series.levels.size(); ++i) {
      const LevelSeries::Level& level = series.levels[i];
      if (std::abs(level.cost - reference) <= least) continue;
      Step step = MakeStep(line, level.start, reference, level.cost);
      step.status = level.cost < reference                      ? Step::Status::kImproved
                    : LowestSince(line, i) - reference <= least ? Step::Status::kRecovered
                                                                : Step::Status::kHolds;
      step.is_gradual =
          level.is_gradual || std::abs(level.cost - series.levels[i - 1].cost) <= least;
      history_.steps.push_back(std::move(step));
      reference = level.cost;
    }
    for (const LevelSeries::OpenRise& rise : series.open_rises) {
      if (rise.after - rise.before <= least) continue;
      Step& step = history_.steps.emplace_back(MakeStep(line, rise.start, rise.before, rise.after));
      step.status = rise.has_precedent ? Step::Status::kUnconfirmed : Step::Status::kSuspect;
      step.now = history_.lines[line].values.back();
    }
  }

  // The best level from one on. Where the hardware was retired, its successor's steps carry on.
  double LowestSince(size_t line, size_t level) const {
    const std::span<const LevelSeries::Level> own = std::span(series_[line].levels).subspan(level);
    double lowest = std::ranges::min(own, {}, &LevelSeries::Level::cost).cost;
    for (const size_t other : lines_of_[history_.lines[line].subject]) {
      const std::vector<LevelSeries::Level>& levels = series_[other].levels;
      double carried = own.back().cost;
      for (size_t i = 1; i < levels.size(); ++i) {
        if (history_.lines[other].revisions[levels[i].start] <=
            history_.lines[line].revisions.back())
          continue;
        carried += levels[i].cost - levels[i - 1].cost;
        lowest = std::min(lowest, carried);
      }
    }
    return lowest;
  }

  Step MakeStep(size_t index, size_t start, double before, double after) const {
    const Line& line = history_.lines[index];
    const Subject& subject = history_.subjects[line.subject];
    Step step{.subject = line.subject,
              .hardware = line.hardware,
              .revision = line.revisions[start],
              .previous = line.revisions[start - 1],
              .ratio = std::exp(after - before),
              .before = subject.ValueOf(before),
              .after = subject.ValueOf(after),
              .now = subject.ValueOf(series_[index].levels.back().cost)};
    std::vector<std::string> changes;
    const Machine& earlier = *machines_.at({line.hardware, step.previous});
    for (const auto& [fact, value] : *machines_.at({line.hardware, step.revision})) {
      const auto old = earlier.find(fact);
      if (fact != kClockFact && old != earlier.end() && old->second != value)
        changes.push_back(fmt::format("the {} went from {} to {}", fact, old->second, value));
    }
    if (!changes.empty()) step.note = "at the same time " + Join(changes, ", and ");
    return step;
  }

  void AddHardwareChanges() {
    std::set<std::string> seen = {runs_.front().hardware};
    for (size_t i = 1; i < runs_.size(); ++i) {
      if (!seen.insert(runs_[i].hardware).second) continue;
      HardwareChange change{runs_[i].revision, runs_[i - 1].hardware, runs_[i].hardware};
      change.effect = DescribeEffect(change);
      history_.hardware_changes.push_back(std::move(change));
    }
  }

  // A regression that came with the hardware shows as a benchmark that lost more than the others.
  std::string DescribeEffect(const HardwareChange& change) const {
    std::vector<double> shifts;
    std::vector<const Subject*> subjects;
    for (const std::vector<size_t>& own : lines_of_) {
      const auto on = [&](const std::string& hardware) {
        return std::ranges::find_if(
            own, [&](size_t one) { return history_.lines[one].hardware == hardware; });
      };
      const auto from = on(change.from);
      const auto to = on(change.to);
      if (from == own.end() || to == own.end()) continue;
      double before = series_[*from].levels.front().cost;
      for (const LevelSeries::Level& level : series_[*from].levels) {
        if (history_.lines[*from].revisions[level.start] <= change.revision) before = level.cost;
      }
      shifts.push_back(series_[*to].levels.front().cost - before);
      subjects.push_back(&history_.subjects[history_.lines[*to].subject]);
    }
    if (shifts.empty()) return "";
    const auto worst = std::ranges::max_element(shifts);
    const Subject& subject = *subjects[worst - shifts.begin()];
    const auto describe = [&](double shift) {
      return DescribeRatio(std::exp(shift), subject.quantity, subject.higher_is_better);
    };
    if (shifts.size() == 1)
      return fmt::format("{} is {} there.", Quote(subject.name), describe(*worst));
    return fmt::format("The median is {} there, and the worst, {}, is {}.",
                       describe(Median(shifts)), Quote(subject.name), describe(*worst));
  }

  History& history_;
  const std::vector<Run>& runs_;
  std::vector<LevelSeries> series_;            // One for each of the history's lines.
  std::vector<std::vector<size_t>> lines_of_;  // By subject.
  std::map<std::pair<std::string, size_t>, const Machine*> machines_;  // By hardware and revision.
};

}  // namespace

const char* NameOf(Step::Status status) {
  constexpr auto kNames =
      std::to_array({"holds", "suspect", "unconfirmed", "accepted", "recovered", "improved"});
  return kNames.at(static_cast<size_t>(status));
}

void History::RankSteps() {
  std::ranges::sort(steps, {}, [&](const Step& step) {
    return std::tuple(step.status, -std::abs(std::log(step.ratio)),
                      std::string_view(subjects[step.subject].name), step.revision);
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

History FindSteps(std::vector<Subject> subjects, std::vector<Run>& runs) {
  History history{.revisions = PutInOrder(runs), .subjects = std::move(subjects)};
  if (runs.empty()) return history;
  TellHardwareByClock(runs);
  StepFinder(history, runs).Find();
  history.RankSteps();
  return history;
}

}  // namespace xla_dev::history

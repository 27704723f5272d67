#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "reports/history/history.h"
#include "reports/history/series.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/text.h"

namespace xla_dev::history {
namespace {

// The changes of several benchmarks at one moment, such as the move to a new machine.
struct SharedShift {
  static SharedShift Of(const std::vector<double>& shifts) {
    if (shifts.size() > 2) return {Median(shifts), RobustDeviation(shifts)};
    return {std::ranges::min(shifts, {}, [](double shift) { return std::abs(shift); })};
  }

  // Whether a benchmark moved so much more than the others that the machine does not explain it.
  // The bar grows with the typical shift, because unlike machines also treat benchmarks unequally.
  bool StandsOut(double shift) const {
    return std::abs(shift - typical) > std::max(3 * spread, std::abs(typical) / 2);
  }

  double typical = 0;
  double spread = 0;
};

class StepFinder {
 public:
  StepFinder(const RunSet& set, History& history)
      : set_(set),
        history_(history),
        series_(FitSeries(set, history)),
        blame_(set, history, series_),
        lines_of_(history.subjects.size()) {
    for (size_t i = 0; i < series_.size(); ++i) lines_of_[history_.lines[i].subject].push_back(i);
  }

  void Find() {
    CompareEnvironments();
    for (size_t line = 0; line < series_.size(); ++line) {
      AddLevelSteps(line);
      AddOpenRises(line);
    }
  }

 private:
  // A benchmark in an environment that took the place of another.
  struct Succession {
    size_t line;
    double beyond_others;  // How much more the benchmark changed than the others did.
  };

  const Subject& SubjectOf(size_t line) const {
    return history_.subjects[history_.lines[line].subject];
  }

  // The last point at or before a revision, or else the first.
  size_t PointAt(size_t line, size_t revision) const {
    const std::vector<size_t>& revisions = history_.lines[line].revisions;
    return std::max<ptrdiff_t>(
        std::ranges::upper_bound(revisions, revision) - revisions.begin() - 1, 0);
  }

  // What the line's suite adds to its cost at one of its points.
  double CommonLevel(size_t line, size_t point) const {
    const std::optional<size_t> suite = series_[line].suite;
    if (!suite) return 0;
    return series_[*suite].fit.LevelAt(PointAt(*suite, history_.lines[line].revisions[point])).cost;
  }

  double LevelAt(size_t line, size_t point) const {
    return series_[line].fit.LevelAt(point).cost + CommonLevel(line, point);
  }

  // Each level is compared with the level after the last step, so that small changes add up.
  void AddLevelSteps(size_t line) {
    const std::vector<LevelSeries::Level>& levels = series_[line].fit.levels;
    const double least = SubjectOf(line).least_step;
    double reference = levels.front().cost;
    for (size_t i = 1; i < levels.size(); ++i) {
      const LevelSeries::Level& level = levels[i];
      if (std::abs(level.cost - reference) <= least) continue;
      const double before = std::exchange(reference, level.cost);
      const double common = CommonLevel(line, level.start) - CommonLevel(line, level.start - 1);
      if (!IsItsOwn(line, level.start, level.cost - before, common)) continue;
      SeriesStep step = MakeStep(line, level.start, before, level.cost);
      step.status = level.cost < before ? SeriesStep::Status::kImproved
                    : LowestSince(line, i, levels.back().cost) - before <= least
                        ? SeriesStep::Status::kRecovered
                        : SeriesStep::Status::kHolds;
      step.is_gradual = level.is_gradual || std::abs(level.cost - levels[i - 1].cost) <= least;
      blame_.Weigh(line, level.start, step);
      history_.steps.push_back(std::move(step));
    }
  }

  void AddOpenRises(size_t line) {
    const LevelSeries& fit = series_[line].fit;
    const Subject& subject = SubjectOf(line);
    for (const LevelSeries::OpenRise& rise : fit.open_rises) {
      const bool is_newest = rise.before == fit.levels.back().cost;
      const double latest = subject.LogCost(history_.lines[line].values.back());
      const double common =
          is_newest ? latest - fit.costs.back() - CommonLevel(line, rise.start - 1) : 0;
      if (rise.after - rise.before <= subject.least_step ||
          !IsItsOwn(line, rise.start, rise.after - rise.before, common))
        continue;
      SeriesStep step = MakeStep(line, rise.start, rise.before, rise.after);
      const double lowest = is_newest ? LowestSince(line, fit.levels.size(), rise.after)
                                      : LowestSince(line, 0, fit.levels.back().cost);
      step.status = lowest - rise.before <= subject.least_step ? SeriesStep::Status::kRecovered
                    : rise.is_commonplace                      ? SeriesStep::Status::kUnconfirmed
                                                               : SeriesStep::Status::kSuspect;
      if (is_newest) {
        step.after =
            subject.ValueOf(subject.LogCost(step.before) + rise.after - rise.before + common);
        step.now = history_.lines[line].values.back();
        step.total = std::exp(latest - LevelAt(line, 0));
        step.extent = fit.costs.back() - rise.before;
      }
      blame_.Weigh(line, rise.start, step);
      if (is_newest) NoteFurtherRises(line, rise.start, step);
      history_.steps.push_back(std::move(step));
    }
  }

  // The newest values may hold a second step, on even fewer commits.
  void NoteFurtherRises(size_t line, size_t start, SeriesStep& step) const {
    const LevelSeries& fit = series_[line].fit;
    for (size_t point = start + 1; point < fit.costs.size(); ++point) {
      const double rise = fit.costs[point] - fit.costs[point - 1];
      if (rise <= std::max(SubjectOf(line).least_step, 6 * fit.noise)) continue;
      step.note += fmt::format("{}it became {} again at {}", step.note.empty() ? "" : "; ",
                               DescribeRatio(std::exp(rise), SubjectOf(line)),
                               history_.revisions[history_.lines[line].revisions[point]].Name());
    }
  }

  // Whether a change against the suite is a change at all, and more than its part in the suite's.
  bool IsItsOwn(size_t line, size_t point, double own, double common) {
    const double whole = own + common;
    if (whole * own <= 0 || std::abs(whole) <= SubjectOf(line).least_step) return false;
    const std::optional<size_t> suite = series_[line].suite;
    if (!suite || std::abs(common) <= SubjectOf(*suite).least_step) return true;
    const size_t revision = history_.lines[line].revisions[point];
    const auto [spread, unseen] = spreads_.try_emplace({*suite, revision});
    if (unseen) {
      std::vector<double> shifts;
      for (const size_t member : series_[*suite].members) {
        const LevelSeries& fit = series_[member].fit;
        const size_t at = PointAt(member, revision);
        if (at > 0 && history_.lines[member].revisions[at] == revision)
          shifts.push_back(fit.costs[at] - fit.LevelAt(at - 1).cost);
      }
      spread->second = RobustDeviation(shifts);
    }
    return SharedShift{common, spread->second}.StandsOut(whole);
  }

  // The lowest cost at or after `level`. If the environment was retired at the cost `last`, later
  // changes in the other environments are added to that cost.
  double LowestSince(size_t line, size_t level, double last) const {
    double lowest = last;
    for (const LevelSeries::Level& later : std::span(series_[line].fit.levels).subspan(level))
      lowest = std::min(lowest, later.cost);
    const auto succession = successions_.find(line);
    for (const size_t other : lines_of_[history_.lines[line].subject]) {
      const std::vector<LevelSeries::Level>& levels = series_[other].fit.levels;
      double carried = last;
      if (succession != successions_.end() && succession->second.line == other)
        carried = series_[line].fit.levels.back().cost + succession->second.beyond_others;
      lowest = std::min(lowest, carried);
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

  SeriesStep MakeStep(size_t index, size_t start, double before, double after) const {
    const Line& line = history_.lines[index];
    const Subject& subject = SubjectOf(index);
    const double now = LevelAt(index, line.values.size() - 1);
    const std::vector<LevelSeries::OpenRise>& rises = series_[index].fit.open_rises;
    const bool rose_at_once =
        !rises.empty() && rises.front().after == series_[index].fit.levels.front().cost;
    const double first =
        rose_at_once ? rises.front().before + CommonLevel(index, 0) : LevelAt(index, 0);
    return {.subject = line.subject,
            .environment = line.environment,
            .revision = line.revisions[start],
            .previous = line.revisions[start == 0 ? 0 : start - 1],
            .ratio = std::exp(after - before),
            .before = subject.ValueOf(before + CommonLevel(index, start == 0 ? 0 : start - 1)),
            .after = subject.ValueOf(after + CommonLevel(index, start)),
            .now = subject.ValueOf(now),
            .total = std::exp(now - first),
            .extent = after - before,
            .noise = series_[index].fit.noise};
  }

  void CompareEnvironments() {
    std::set<std::string> seen;
    std::vector<const Run*> latest(set_.subjects.size());
    for (const Run& run : set_.runs) {
      if (run.is_control) continue;
      const auto known = std::ranges::find_if(
          run.values, [&](const Run::Value& value) { return latest[value.subject] != nullptr; });
      // Environments that are there from the first night are no change.
      if (seen.insert(run.environment).second && known != run.values.end() && run.revision > 0)
        Compare({run.revision, latest[known->subject]->environment, run.environment});
      for (const Run::Value& value : run.values) latest[value.subject] = &run;
    }
  }

  // A regression that came with the hardware shows as a benchmark that lost more than the others.
  void Compare(EnvironmentChange change) {
    std::vector<std::pair<size_t, size_t>> pairs;
    std::vector<double> shifts;
    for (const std::vector<size_t>& own : std::span(lines_of_).first(set_.subjects.size())) {
      const auto in = [&](const std::string& environment) {
        return std::ranges::find_if(
            own, [&](size_t one) { return history_.lines[one].environment == environment; });
      };
      const auto from = in(change.from);
      const auto to = in(change.to);
      if (from == own.end() || to == own.end()) continue;
      pairs.emplace_back(*from, *to);
      shifts.push_back(LevelAt(*to, 0) - LevelAt(*from, PointAt(*from, change.revision)));
    }
    const SharedShift shared = SharedShift::Of(shifts);
    for (size_t i = 0; i < pairs.size(); ++i) {
      const auto [from, to] = pairs[i];
      // An environment that goes on shows for itself what the commit did.
      if (history_.lines[from].revisions.back() >= history_.lines[to].revisions.front()) continue;
      successions_[from] = {to, shifts[i] - shared.typical};
      AddJump(from, to, shifts[i], shared);
    }
    const size_t worst = std::ranges::max_element(shifts) - shifts.begin();
    const Subject& subject = SubjectOf(pairs[worst].second);
    const std::string how = DescribeRatio(std::exp(shifts[worst]), subject);
    change.effect = shifts.size() == 1
                        ? fmt::format("{} is {} there.", Quote(subject.name), how)
                        : fmt::format("The median is {} there, and the worst, {}, is {}.",
                                      DescribeRatio(std::exp(Median(shifts)), subject),
                                      Quote(subject.name), how);
    history_.environment_changes.push_back(std::move(change));
  }

  void AddJump(size_t from, size_t to, double shift, const SharedShift& shared) {
    // No two machines agree on every benchmark to within less than this.
    const double least =
        std::max({std::log(1.2), SubjectOf(to).least_step, 3 * series_[from].fit.noise});
    const double own = shift - shared.typical;
    if (own <= least || shift <= least || !shared.StandsOut(shift)) return;
    const LevelSeries& fit = series_[to].fit;
    const double before = fit.levels.front().cost - own;
    SeriesStep step = MakeStep(to, 0, before, fit.levels.front().cost);
    step.previous = history_.lines[from].revisions.back();
    step.before = SubjectOf(to).ValueOf(LevelAt(to, 0) - shift);
    step.total = std::exp(LevelAt(to, fit.costs.size() - 1) - LevelAt(from, 0));
    step.status = LowestSince(to, 0, fit.levels.back().cost) - before <= least
                      ? SeriesStep::Status::kRecovered
                      : SeriesStep::Status::kSuspect;
    step.note =
        "it came with a change of environment that slowed the other benchmarks far less; "
        "gate the commit on one machine to tell which is the cause";
    history_.steps.push_back(std::move(step));
  }

  const RunSet& set_;
  History& history_;
  const std::vector<Series> series_;  // One for each of the history's lines.
  const Blame blame_;
  std::vector<std::vector<size_t>> lines_of_;            // By subject.
  std::map<size_t, Succession> successions_;             // By the line that ended.
  std::map<std::pair<size_t, size_t>, double> spreads_;  // By a suite's line and a revision.
};

}  // namespace

History FindSteps(RunSet& runs, const KnownCommits& commits) {
  History history{.revisions = runs.Arrange(commits)};
  history.subjects = runs.subjects;
  StepFinder(runs, history).Find();
  history.RankSteps();
  return history;
}

}  // namespace xla_dev::history

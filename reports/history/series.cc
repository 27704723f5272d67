#include "reports/history/series.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <span>

#include "reports/stats/statistics.h"

namespace xla_dev::history {
namespace {

// A suite's common movement shows a faster or slower machine. With fewer benchmarks than this, a
// change in one of them could pass for such a movement.
constexpr size_t kFewestInASuite = 4;
constexpr size_t kLargeSuite = 8;

struct SuiteMember {
  std::span<const size_t> revisions;  // In ascending order.
  std::span<const double> costs;
};

// The median of the last few values, which follows a step and ignores a stray value.
class RecentLevel {
 public:
  void Add(double value) {
    constexpr size_t kKept = 7;
    if (values_.size() == kKept) values_.erase(values_.begin());
    values_.push_back(value);
  }
  bool known() const { return !values_.empty(); }
  double level() const { return Median(values_); }

 private:
  std::vector<double> values_;
};

// Whether three benchmarks in four went along. A small suite must also agree on how far.
bool MoveTogether(const std::vector<double>& moves, double from, double to) {
  const auto going_along = std::ranges::count_if(moves, [&](double move) {
    const double share = (move - from) / (to - from);
    return moves.size() >= kLargeSuite ? share > 1.0 / 3 : share > 0.5 && share < 2;
  });
  return 4 * going_along >= 3 * std::ssize(moves);
}

// The suite's common log cost at each of `revisions`, which are those of all members. Starts at 0.
std::vector<double> FindCommonMovement(std::span<const SuiteMember> members,
                                       std::span<const size_t> revisions) {
  std::vector<RecentLevel> own_levels(members.size());  // Without the common movement.
  std::vector<size_t> next(members.size());
  RecentLevel usual;
  RecentLevel scatter;
  std::vector<double> common;
  for (const size_t revision : revisions) {
    std::vector<size_t> present;
    std::vector<double> moves;
    for (size_t i = 0; i < members.size(); ++i) {
      if (next[i] == members[i].costs.size() || members[i].revisions[next[i]] != revision) continue;
      present.push_back(i);
      if (own_levels[i].known()) moves.push_back(members[i].costs[next[i]] - own_levels[i].level());
    }
    double movement = usual.level();
    if (moves.size() >= kFewestInASuite) {
      const double median = Median(moves);
      // The last night may have been a stray one, or the first of a new level.
      if (std::abs(common.back() - median) < std::abs(movement - median)) movement = common.back();
      if (std::abs(median - movement) <= 2 * scatter.level() ||
          MoveTogether(moves, movement, median))
        movement = median;
      scatter.Add(RobustDeviation(moves));
    }
    common.push_back(movement);
    usual.Add(movement);
    for (const size_t i : present) own_levels[i].Add(members[i].costs[next[i]++] - movement);
  }
  return common;
}

// A range of revisions that includes both ends.
struct Stretch {
  size_t first;
  size_t last;
};

// Whether the members' own levels bear out a step of the common movement. One night is too noisy to
// show that a small move is that of only some of them.
bool StepIsShared(std::span<const SuiteMember> members, const Stretch& before, const Stretch& after,
                  double step) {
  std::vector<double> moves;
  for (const SuiteMember& member : members) {
    const auto costs_in = [&](const Stretch& stretch) {
      const auto place = [&](size_t revision) {
        return member.costs.begin() +
               (std::ranges::lower_bound(member.revisions, revision) - member.revisions.begin());
      };
      return std::vector(place(stretch.first), place(stretch.last + 1));
    };
    const std::vector<double> earlier = costs_in(before);
    const std::vector<double> later = costs_in(after);
    if (!earlier.empty() && !later.empty()) moves.push_back(Median(later) - Median(earlier));
  }
  return MoveTogether(moves, 0, step);
}

// For each subject, the first subject of its program. Benchmarks that share a run share a program.
std::vector<size_t> FindPrograms(const RunSet& set) {
  std::vector<size_t> leaders(set.subjects.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](size_t subject) {
    while (leaders[subject] != subject) subject = leaders[subject] = leaders[leaders[subject]];
    return subject;
  };
  for (const Run& run : set.runs) {
    for (const Run::Value& value : run.values) {
      const size_t one = leader_of(value.subject);
      const size_t other = leader_of(run.values.front().subject);
      leaders[std::max(one, other)] = std::min(one, other);
    }
  }
  for (size_t subject = 0; subject < leaders.size(); ++subject)
    leaders[subject] = leader_of(subject);
  return leaders;
}

// Removes steps that only some members made from the common movement. Call FindLevels afterwards.
void DropUnsharedSteps(std::span<const SuiteMember> members, const std::vector<size_t>& revisions,
                       LevelSeries& common) {
  constexpr size_t kMostPoints = 10;
  const std::vector<LevelSeries::Level> levels = std::exchange(common.levels, {});
  common.open_rises.clear();
  for (size_t i = 1; i < levels.size(); ++i) {
    const size_t start = levels[i].start;
    const size_t first = start - std::min(kMostPoints, start - levels[i - 1].start);
    const size_t end = std::min(start + kMostPoints,
                                i + 1 < levels.size() ? levels[i + 1].start : revisions.size());
    const double step = levels[i].cost - levels[i - 1].cost;
    if (levels[i].is_gradual || StepIsShared(members, {revisions[first], revisions[start - 1]},
                                             {revisions[start], revisions[end - 1]}, step))
      continue;
    for (double& cost : std::span(common.costs).subspan(start)) cost -= step;
  }
}

class SeriesFitter {
 public:
  SeriesFitter(const RunSet& set, History& history) : set_(set), history_(history) {}

  std::vector<Series> Fit() {
    GatherLines();
    const size_t benchmark_lines = all_.size();
    AddSuites();
    std::vector<LevelSeries> fits;
    for (size_t i = 0; i < benchmark_lines; ++i) fits.push_back(std::move(all_[i].fit));
    FindLevels(fits);
    for (size_t i = 0; i < benchmark_lines; ++i) all_[i].fit = std::move(fits[i]);
    return std::move(all_);
  }

 private:
  void GatherLines() {
    std::map<std::string, std::map<size_t, std::vector<const Run*>>> grouped;
    for (const Run& run : set_.runs) {
      if (!run.is_control) grouped[run.environment][run.revision].push_back(&run);
    }
    std::vector<std::vector<double>> values(set_.subjects.size());
    for (const auto& [environment, revisions] : grouped) {
      std::map<size_t, size_t> line_of;
      for (const auto& [revision, runs] : revisions) {
        std::vector<const Run::Value*> measured;
        for (const Run* run : runs) {
          for (const Run::Value& value : run->values) {
            if (values[value.subject].empty()) measured.push_back(&value);
            values[value.subject].push_back(value.value);
          }
        }
        for (const Run::Value* first : measured) {
          const auto [line, unseen] = line_of.try_emplace(first->subject, all_.size());
          if (unseen) AddLine(first->subject, environment);
          AddPoint(line->second, revision, values[first->subject]);
          all_[line->second].measures.push_back(first->measure);
          values[first->subject].clear();
        }
      }
    }
  }

  void AddLine(size_t subject, const std::string& environment) {
    history_.lines.push_back({subject, environment});
    all_.emplace_back();
  }

  void AddPoint(size_t index, size_t revision, const std::vector<double>& values) {
    Line& line = history_.lines[index];
    line.revisions.push_back(revision);
    line.values.push_back(Median(values));
    all_[index].fit.costs.push_back(history_.subjects[line.subject].LogCost(line.values.back()));
    all_[index].fit.runs.push_back(values.size());
  }

  void AddSuites() {
    const std::vector<size_t> programs = FindPrograms(set_);
    std::map<std::pair<size_t, std::string>, std::vector<size_t>> suites;
    for (size_t i = 0; i < all_.size(); ++i) {
      const Line& line = history_.lines[i];
      // A machine changes speeds, and neither sizes nor counts.
      const Quantity quantity = history_.subjects[line.subject].quantity;
      if (quantity == Quantity::kTime || IsRate(quantity))
        suites[{programs[line.subject], line.environment}].push_back(i);
    }
    std::erase_if(suites, [](const auto& suite) { return suite.second.size() < kFewestInASuite; });
    std::map<size_t, size_t> subject_of;
    for (const auto& [key, members] : suites) {
      const auto [subject, unseen] = subject_of.try_emplace(key.first, history_.subjects.size());
      if (unseen) {
        const bool is_alone = suites.begin()->first.first == suites.rbegin()->first.first;
        history_.subjects.push_back(
            {.name =
                 is_alone ? "the whole suite" : "the suite of " + history_.subjects[key.first].name,
             .quantity = Quantity::kFactor,
             .least_step = INFINITY,
             .is_suite = true});
      }
      AddSuite(subject->second, key.second, members);
    }
  }

  void AddSuite(size_t subject, const std::string& environment, const std::vector<size_t>& lines) {
    std::map<size_t, size_t> runs_of_revision;
    std::vector<SuiteMember> members;
    for (const size_t index : lines) {
      const Line& line = history_.lines[index];
      members.push_back({line.revisions, all_[index].fit.costs});
      for (size_t i = 0; i < line.revisions.size(); ++i)
        runs_of_revision[line.revisions[i]] = all_[index].fit.runs[i];
      double& least = history_.subjects[subject].least_step;
      least = std::min(least, history_.subjects[line.subject].least_step);
    }
    Line line{subject, environment};
    std::vector<LevelSeries> fit(1);
    for (const auto& [revision, runs] : runs_of_revision) {
      line.revisions.push_back(revision);
      fit[0].runs.push_back(runs);
    }
    fit[0].costs = FindCommonMovement(members, line.revisions);
    // A suite that never moves by a step has only its benchmarks' noise to take off them.
    const double least = history_.subjects[subject].least_step;
    if (std::ranges::all_of(fit[0].costs, [&](double cost) { return std::abs(cost) <= least; }))
      std::ranges::fill(fit[0].costs, 0);
    FindLevels(fit);
    DropUnsharedSteps(members, line.revisions, fit[0]);
    FindLevels(fit);
    for (const double cost : fit[0].costs) line.values.push_back(std::exp(cost));
    history_.lines.push_back(std::move(line));
    all_.push_back({.fit = std::move(fit[0]), .members = lines});
    for (const size_t member : lines) TakeOffCommonMovement(member, all_.size() - 1);
  }

  // A benchmark that does not follow the suite closely would only gain its noise, so only the
  // suite's levels and stray values are subtracted from it.
  void TakeOffCommonMovement(size_t member, size_t suite) {
    const LevelSeries& common = all_[suite].fit;
    const std::vector<size_t>& revisions = history_.lines[suite].revisions;
    std::vector<double>& costs = all_[member].fit.costs;
    std::vector<double> without_all;
    std::vector<double> without_levels;
    size_t point = 0;
    for (size_t i = 0; i < costs.size(); ++i) {
      while (revisions[point] != history_.lines[member].revisions[i]) ++point;
      const double level = common.LevelAt(point).cost;
      const bool is_stray = std::abs(common.costs[point] - level) > 3 * common.noise;
      without_all.push_back(costs[i] - common.costs[point]);
      without_levels.push_back(is_stray ? without_all.back() : costs[i] - level);
    }
    // The median of a few benchmarks is as noisy as one of them, and that of many is not.
    const double tolerated = all_[suite].members.size() < kLargeSuite ? 0.8 : 1.5;
    costs = std::move(NoiseOf(without_all) < tolerated * NoiseOf(without_levels) ? without_all
                                                                                 : without_levels);
    all_[member].suite = suite;
  }

  const RunSet& set_;
  History& history_;
  std::vector<Series> all_;
};

}  // namespace

std::vector<Series> FitSeries(const RunSet& runs, History& history) {
  return SeriesFitter(runs, history).Fit();
}

}  // namespace xla_dev::history

#include "reports/history/common_movement.h"

#include <algorithm>
#include <cmath>

#include "reports/stats/statistics.h"

namespace xla_dev::history {
namespace {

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

}  // namespace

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

SharedShift SharedShift::Of(const std::vector<double>& shifts) {
  if (shifts.size() > 2) return {Median(shifts), RobustDeviation(shifts)};
  return {std::ranges::min(shifts, {}, [](double shift) { return std::abs(shift); })};
}

bool SharedShift::StandsOut(double shift) const {
  // Machines differ by more in some benchmarks than in others, and the more so the more they
  // differ.
  return std::abs(shift - typical) > std::max(3 * spread, std::abs(typical) / 2);
}

}  // namespace xla_dev::history

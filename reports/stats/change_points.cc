#include "reports/stats/change_points.h"

#include <algorithm>
#include <cmath>

namespace xla_dev {
namespace {

// A segment's best level lies among its values, so the grid need only be fine near them.
std::vector<double> LevelsNear(std::span<const Observation> series) {
  constexpr double kSpacing = 0.125;
  constexpr int kReach = 8;
  std::vector<double> steps;
  for (const Observation& one : series) steps.push_back(std::round(one.value / kSpacing));
  std::ranges::sort(steps);
  std::vector<double> levels;
  for (const double step : steps) {
    for (int offset = -kReach; offset <= kReach; ++offset) {
      const double level = (step + offset) * kSpacing;
      if (levels.empty() || level > levels.back()) levels.push_back(level);
    }
  }
  return levels;
}

}  // namespace

std::vector<size_t> FindChangePoints(std::span<const Observation> series, double penalty) {
  // The cheapest way to explain the series so far with a last segment at this level.
  struct Candidate {
    double level;
    double cost = 0;
    size_t start = 0;
  };
  std::vector<Candidate> candidates;
  for (const double level : LevelsNear(series)) candidates.push_back({level});

  std::vector<size_t> last_start;  // Of the best segmentation that ends at each observation.
  double best_cost = 0;
  for (const auto& [value, largest_cost] : series) {
    const double cost_of_changing = best_cost + penalty;
    const Candidate* best = &candidates.front();
    for (Candidate& one : candidates) {
      if (one.cost > cost_of_changing) one = {one.level, cost_of_changing, last_start.size()};
      one.cost += std::min((value - one.level) * (value - one.level), largest_cost);
      if (one.cost < best->cost) best = &one;
    }
    best_cost = best->cost;
    last_start.push_back(best->start);
  }
  std::vector<size_t> starts;
  for (size_t end = series.size(); end > 0; end = starts.back())
    starts.push_back(last_start[end - 1]);
  std::ranges::reverse(starts);
  return starts;
}

}  // namespace xla_dev

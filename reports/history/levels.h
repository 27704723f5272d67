#pragma once

#include <cstddef>
#include <vector>

// The statistics of a history: from noisy series with stray values to their levels.
namespace xla_dev::history {

// One benchmark in one environment.
struct LevelSeries {
  struct Level {
    size_t start;
    double cost;
    bool is_gradual = false;  // A slope fits the change to this level better than a step.
  };
  // A rise with too few commits on one side to be told from stray values.
  struct OpenRise {
    size_t start;
    double before;
    double after;
    bool is_commonplace;  // Recent stray values, here or in many other series, were as large.
  };

  const Level& LevelAt(size_t point) const;

  // A log cost for each commit, and how many runs it is the median of.
  std::vector<double> costs;
  std::vector<size_t> runs;

  double noise = 0;  // The standard deviation of the latest costs around their levels.
  std::vector<Level> levels;
  std::vector<OpenRise> open_rises;
};

// Fills in the levels. The series share the risk of a false step, and pool their noise estimates.
void FindLevels(std::vector<LevelSeries>& all);

// The noise's standard deviation, from differences between neighbours, which a step hardly moves.
double NoiseOf(const std::vector<double>& costs);

}  // namespace xla_dev::history

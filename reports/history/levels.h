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
    bool is_gradual = false;  // A slope explains the way to it at least as well as a step.
  };
  // A rise with too few commits on one side to be told from stray values.
  struct OpenRise {
    size_t start;
    double before;
    double after;
    bool is_commonplace;  // Of late this series, or many others, have strayed as far and as long.
  };

  const Level& LevelAt(size_t point) const;

  // A log cost for each commit, and how many runs it is the median of.
  std::vector<double> costs;
  std::vector<size_t> runs;

  double noise = 0;  // The standard deviation of the latest costs around their levels.
  std::vector<Level> levels;
  std::vector<OpenRise> open_rises;
};

// Fills in the levels. The series share the risk of a false step, and what they show of the noise.
void FindLevels(std::vector<LevelSeries>& all);

// The standard deviation of costs, by the differences between neighbours, which a step hardly
// moves.
double NoiseOf(const std::vector<double>& costs);

}  // namespace xla_dev::history

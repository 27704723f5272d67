#include "reports/history/levels.h"

#include <array>
#include <cmath>
#include <random>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace xla_dev::history {
namespace {

using Indices = std::vector<size_t>;

// Neighbouring commits that take the same time, each measured in `runs` runs.
struct Stretch {
  size_t commits;
  double time;
  size_t runs = 1;
};

// The noise is a fixed pattern, whose standard deviation is about `noise`.
LevelSeries SeriesOf(const std::vector<Stretch>& stretches, double noise = 0.01) {
  constexpr std::array kPattern = {0.3, -1.2, 0.9, 1.5, -0.4, -1.6, 0.1, 1.1, -0.8, -0.5, 0.6};
  LevelSeries series;
  for (const auto& [commits, time, runs] : stretches) {
    for (size_t i = 0; i < commits; ++i) {
      series.costs.push_back(std::log(time) +
                             noise * kPattern[series.runs.size() % kPattern.size()]);
      series.runs.push_back(runs);
    }
  }
  return series;
}

// The first of `all`, with its levels filled in.
LevelSeries Fitted(std::vector<LevelSeries> all) {
  FindLevels(all);
  return all.front();
}

Indices StepsOf(const LevelSeries& series) {
  Indices steps;
  for (size_t i = 1; i < series.levels.size(); ++i) steps.push_back(series.levels[i].start);
  return steps;
}

Indices OpenRisesOf(const LevelSeries& series) {
  Indices starts;
  for (const LevelSeries::OpenRise& rise : series.open_rises) starts.push_back(rise.start);
  return starts;
}

TEST(LevelsTest, FindsTheStepsAndOpenRisesOfEachSeries) {
  struct Row {
    const char* name;
    std::vector<Stretch> stretches;
    Indices steps;
    Indices open_rises;
    double noise = 0.01;
  };
  const std::vector<Row> table = {
      {"one commit", {{1, 100}}, {}, {}},
      {"flat", {{40, 100}}, {}, {}},
      {"young, with a stray and a rise", {{2, 280}, {1, 476}, {1, 280}, {3, 1110}}, {}, {4}},
      {"young, with a stray in the rise", {{4, 276}, {1, 1106}, {1, 562}, {1, 1150}}, {}, {4}},
      {"young, and doubling", {{2, 100}, {1, 200}, {1, 400}}, {}, {2}},
      {"young and noisy", {{1, 100}, {1, 170}, {1, 90}, {1, 150}, {1, 110}, {1, 180}}, {}, {}},
      {"flat without noise", {{40, 100}}, {}, {}, 0},
      {"a last digit that changes", {{20, 1000}, {20, 1001}}, {}, {}, 0},
      {"slower", {{20, 100}, {20, 110}}, {20}, {}},
      {"faster", {{20, 100}, {20, 90}}, {20}, {}},
      {"two steps", {{15, 100}, {15, 120}, {15, 150}}, {15, 30}, {}},
      {"a step that the noise hides", {{20, 100}, {20, 103}}, {}, {}, 0.1},
      {"a stray value", {{20, 100}, {1, 300}, {20, 100}}, {}, {}},
      {"a stray value before a step", {{10, 100}, {1, 300}, {10, 100}, {20, 120}}, {21}, {}},
      {"four slow commits in the middle", {{20, 100}, {4, 150}, {20, 100}}, {}, {}},
      {"six slow commits in the middle", {{20, 100}, {6, 150}, {20, 100}}, {20, 26}, {}},
      {"a slow last commit", {{30, 100}, {1, 150}}, {}, {30}},
      {"a slow last commit of three runs", {{30, 100}, {1, 150, 3}}, {30}, {}},
      {"a fast last commit", {{30, 100}, {1, 50}}, {}, {}},
      {"two slow last commits", {{30, 100}, {2, 150}}, {30}, {}},
      {"two that disagree", {{30, 100}, {1, 150}, {1, 300}}, {}, {30}},
      {"two like earlier strays", {{15, 100}, {2, 150}, {15, 100}, {2, 150}}, {}, {32}},
      {"three like earlier strays", {{15, 100}, {3, 150}, {15, 100}, {3, 150}}, {33}, {}},
      {"a large last rise in much noise", {{30, 100}, {1, 400}}, {}, {30}, 0.2},
      {"a fast first commit", {{1, 50}, {30, 100}}, {}, {1}},
      {"a fast first commit like a later stray", {{1, 50}, {15, 100}, {1, 50}, {15, 100}}, {}, {}},
      {"a slow first commit", {{1, 200}, {30, 100}}, {}, {}},
  };
  for (const Row& row : table) {
    const LevelSeries series = Fitted({SeriesOf(row.stretches, row.noise)});
    EXPECT_EQ(StepsOf(series), row.steps) << row.name;
    EXPECT_EQ(OpenRisesOf(series), row.open_rises) << row.name;
  }
}

TEST(LevelsTest, StrayValuesMoveNeitherTheLevelsNorTheNoise) {
  const LevelSeries series =
      Fitted({SeriesOf({{10, 100}, {1, 900}, {11, 100}, {22, 125}, {1, 200}})});
  EXPECT_NEAR(std::exp(series.LevelAt(0).cost), 100, 0.2);
  EXPECT_NEAR(std::exp(series.LevelAt(21).cost), 100, 0.2);
  EXPECT_NEAR(std::exp(series.LevelAt(22).cost), 125, 0.2);
  EXPECT_NEAR(series.noise, 0.01, 0.003);
  EXPECT_NEAR(NoiseOf(series.costs), 0.015, 0.002);  // By gaps, which the pattern makes wide.
  ASSERT_EQ(series.open_rises.size(), 1);
  EXPECT_NEAR(std::exp(series.open_rises[0].before), 125, 0.2);
  EXPECT_NEAR(std::exp(series.open_rises[0].after), 200, 2);
}

TEST(LevelsTest, ASlopeIsGradualAndAStepIsNot) {
  std::vector<Stretch> slope;
  for (int commit = 0; commit < 60; ++commit) slope.push_back({1, 100 * std::pow(1.004, commit)});
  const LevelSeries drifting = Fitted({SeriesOf(slope)});
  ASSERT_GT(drifting.levels.size(), 1);
  for (const size_t step : StepsOf(drifting)) EXPECT_TRUE(drifting.LevelAt(step).is_gradual);
  EXPECT_FALSE(Fitted({SeriesOf({{30, 100}, {30, 125}})}).levels.at(1).is_gradual);
}

TEST(LevelsTest, ALastRiseIsCommonplaceIfItsSeriesOrManyOthersHaveStrayedAsFarOfLate) {
  const auto is_commonplace = [](const std::vector<Stretch>& own, size_t restless_others) {
    std::vector all(1 + restless_others, SeriesOf({{15, 100}, {1, 160}, {15, 100}}));
    all[0] = SeriesOf(own);
    return Fitted(all).open_rises.at(0).is_commonplace;
  };
  EXPECT_TRUE(is_commonplace({{15, 100}, {1, 160}, {15, 100}, {1, 150}}, 0));
  EXPECT_FALSE(is_commonplace({{15, 100}, {1, 120}, {15, 100}, {1, 150}}, 0));
  EXPECT_FALSE(is_commonplace({{15, 100}, {1, 160}, {70, 100}, {1, 150}}, 0));
  EXPECT_FALSE(is_commonplace({{30, 100}, {1, 150}}, 4));
  EXPECT_TRUE(is_commonplace({{30, 100}, {1, 150}}, 5));
}

TEST(LevelsTest, AmongManyNoisySeriesOnlyThePlantedStepIsFound) {
  std::mt19937_64 random(1);
  std::normal_distribution<double> noise(0, 0.02);
  std::vector all(100, SeriesOf({{50, 100}}, 0));
  all[7] = SeriesOf({{30, 100}, {20, 115}}, 0);
  for (LevelSeries& series : all) {
    for (double& cost : series.costs) cost += noise(random);
  }
  FindLevels(all);
  for (size_t i = 0; i < all.size(); ++i)
    EXPECT_EQ(StepsOf(all[i]), i == 7 ? Indices{30} : Indices{}) << "series " << i;
}

}  // namespace
}  // namespace xla_dev::history

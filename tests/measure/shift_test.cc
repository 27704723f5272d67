#include "reports/shift.h"

#include <cmath>
#include <random>

#include <gtest/gtest.h>

#include "reports/compare/decide.h"

namespace xla_dev {
namespace {

// From SciPy 1.17: ttest_ind(after, before, equal_var=False, trim=0.2).confidence_interval(0.98).
TEST(UnpairedShiftTest, MatchesSciPy) {
  const Shift trimmed =
      UnpairedShift({10.1, 9.8, 10.4, 10.0, 13.0, 9.9, 10.2},
                    {11.0, 11.4, 10.7, 11.9, 11.2, 8.0, 11.1, 11.6, 10.9, 11.3}, 0.01);
  EXPECT_NEAR(trimmed.estimate, 1.03, 1e-12);
  EXPECT_NEAR(trimmed.low, 0.557992986654861, 1e-9);
  EXPECT_NEAR(trimmed.high, 1.5020070133451378, 1e-9);

  const Shift few = UnpairedShift({10.1, 9.8, 10.4}, {11.0, 11.4, 10.7, 11.9}, 0.01);
  EXPECT_NEAR(few.low, 0.08352211082847605, 1e-9);
  EXPECT_NEAR(few.high, 2.2164778891715247, 1e-9);
}

TEST(PairedShiftTest, GivesNoBoundThatThePairsAreTooFewFor) {
  const std::vector<double> differences(20, 1.0);
  EXPECT_EQ(PairedShift(differences, 1e-6).low, 1);
  EXPECT_EQ(PairedShift(differences, 0.9e-6).low, -INFINITY);  // 2^-20 is 0.95e-6.
}

// How often four benchmarks' rule gives `result`, where processes scatter with heavy tails.
double RateOf(Ruling::Result result, double slowdown) {
  constexpr int kTrials = 300;
  std::mt19937_64 random(1);
  std::student_t_distribution<double> scatter(3);
  int count = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<double> base(kLooks.back());
    std::vector<double> candidate(kLooks.back());
    for (double& time : base) time = std::exp(0.06 * scatter(random));
    for (double& time : candidate) time = slowdown * std::exp(0.06 * scatter(random));
    Ruling ruling;
    DecideByPairs(base, candidate, 4, ruling);
    count += ruling.result == result ? 1 : 0;
  }
  return static_cast<double>(count) / kTrials;
}

TEST(DecideByPairsTest, KeepsItsErrorRatesOverThreeLooks) {
  EXPECT_LE(RateOf(Ruling::Result::kRegressed, 1), 0.01);
  EXPECT_LE(RateOf(Ruling::Result::kPass, 1.05), 0.06);
  EXPECT_GE(RateOf(Ruling::Result::kRegressed, 1.1), 0.95);
  EXPECT_EQ(RateOf(Ruling::Result::kPass, 1.1), 0);
}

}  // namespace
}  // namespace xla_dev

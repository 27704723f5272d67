#include "reports/stats/shift.h"

#include <cmath>
#include <functional>
#include <random>
#include <string>

#include <gtest/gtest.h>

#include "reports/gate/decide.h"
#include "reports/gate/judge.h"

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
double RateOf(BenchmarkVerdict::Result result, double slowdown) {
  constexpr int kTrials = 300;
  std::mt19937_64 random(1);
  std::student_t_distribution<double> scatter(3);
  int count = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    BenchmarkCosts costs{Costs(kCheckpoints.back()), Costs(kCheckpoints.back())};
    for (ProcessCost& cost : costs.base) cost.mean = cost.median = 0.06 * scatter(random);
    for (ProcessCost& cost : costs.candidate)
      cost.mean = cost.median = std::log(slowdown) + 0.06 * scatter(random);
    BenchmarkVerdict verdict{.base = 1, .candidate = slowdown};
    DecideByPairs(costs, 4, /*out_of_budget=*/false, verdict);
    count += verdict.result == result ? 1 : 0;
  }
  return static_cast<double>(count) / kTrials;
}

TEST(DecideByPairsTest, KeepsItsErrorRatesOverThreeLooks) {
  EXPECT_LE(RateOf(BenchmarkVerdict::Result::kRegressed, 1), 0.01);
  EXPECT_LE(RateOf(BenchmarkVerdict::Result::kPass, 1.05), 0.06);
  EXPECT_GE(RateOf(BenchmarkVerdict::Result::kRegressed, 1.1), 0.95);
  EXPECT_EQ(RateOf(BenchmarkVerdict::Result::kPass, 1.1), 0);
}

// How often a comparison does not exit with 0. `time` gives a repetition's, by side and benchmark.
// Each process also has its own luck.
double AlarmRate(bool paired, int benchmarks, int runs, double scatter,
                 const std::function<double(bool is_new, int benchmark, std::mt19937_64&)>& time) {
  const int trials = paired ? 200 : 400;
  const Policy policy = Policy::Create({}).value();
  std::mt19937_64 random(2);
  std::lognormal_distribution<double> luck(0, scatter);
  int alarms = 0;
  for (int trial = 0; trial < trials; ++trial) {
    GateSamples samples{.paired = paired};
    for (int number = 0; number < benchmarks; ++number) {
      BenchmarkSamples& benchmark =
          samples.benchmarks.emplace_back(BenchmarkSamples{{std::to_string(number)}});
      for (int process = 0; process < 2 * runs; ++process) {
        Figure figure{"real_time"};
        const double own = luck(random);
        for (int i = 0; i < 5; ++i)
          figure.repetitions.push_back(own * time(process % 2 == 1, number, random));
        (process % 2 == 1 ? benchmark.candidate : benchmark.base).push_back({.figures = {figure}});
      }
    }
    const Judgement judgement = Judge(samples, policy).value();
    alarms += judgement.has_finding || judgement.HasSuspect() ? 1 : 0;
  }
  return static_cast<double>(alarms) / trials;
}

TEST(JudgeTest, FewRunsOfIdenticalCodeSeldomAlarm) {
  for (const int runs : {1, 2, 3, 10}) {
    for (const double scatter : {0.01, 0.05}) {
      EXPECT_LE(AlarmRate(false, 40, runs, scatter, [](bool, int, auto&) { return 1.0; }), 0.01)
          << runs << " runs, scatter " << scatter;
    }
  }
}

TEST(JudgeTest, FewRunsShowOneLargeChangeOrOneThatAllShare) {
  for (const int runs : {1, 2, 3}) {
    EXPECT_EQ(AlarmRate(false, 40, runs, 0.03,
                        [](bool is_new, int benchmark, auto&) {
                          return is_new && benchmark == 7 ? 1.6 : 1;
                        }),
              1);
    EXPECT_EQ(
        AlarmRate(false, 40, runs, 0.05, [](bool is_new, int, auto&) { return is_new ? 1.4 : 1; }),
        1);
  }
}

TEST(JudgeTest, StallsAlarmOnlyWhereNewAloneHasThem) {
  const auto shared = [](bool, int, std::mt19937_64& random) {
    return random() % 25 == 0 ? 20.0 : 1;
  };
  const auto only_new = [&](bool is_new, int, std::mt19937_64& random) {
    return is_new ? shared(true, 0, random) : 1;
  };
  EXPECT_LE(AlarmRate(true, 1, kCheckpoints.back(), 0.02, shared), 0.01);
  EXPECT_LE(AlarmRate(false, 40, 10, 0.02, shared), 0.01);
  EXPECT_GE(AlarmRate(true, 1, kCheckpoints.back(), 0.02, only_new), 0.97);
}

}  // namespace
}  // namespace xla_dev

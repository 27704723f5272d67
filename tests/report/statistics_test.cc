#include "reports/stats/statistics.h"

#include <cmath>
#include <random>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/support/status_checks.h"

namespace xla_dev {
namespace {

TEST(PairedRatioTest, IsTheQuotientOfGeometricMeansWithAWidenedInterval) {
  // The logarithms of the ratios are 0, 1 and 2 times log 2, and t is 4.3027 at two degrees.
  const std::vector<double> slow = {3, 10, 28};
  const std::vector<double> fast = {3, 5, 7};
  const Ratio ratio = PairedRatio(slow, fast).value();
  EXPECT_DOUBLE_EQ(ratio.estimate, 2);
  EXPECT_DOUBLE_EQ(ratio.estimate, GeometricMean(slow) / GeometricMean(fast));
  // Ratios that only ever rise are worth no more than one.
  EXPECT_NEAR(std::log(ratio.high / 2), 4.3027 * std::log(2), 1e-4);
  EXPECT_DOUBLE_EQ(ratio.low * ratio.high, 4);
  EXPECT_EQ(ratio.pairs, 3);
  EXPECT_FALSE(PairedRatio(std::span(slow).first(1), fast));
  EXPECT_FALSE(PairedRatio(std::vector<double>{0, 2, 3}, fast));
}

TEST(PairedRatioTest, CoversTheTruthNineteenTimesInTwentyDespiteDriftAndOutliers) {
  std::mt19937 random(1);
  std::cauchy_distribution<double> noise(0, 0.02);
  const auto jitter = [&] { return std::exp(std::clamp(noise(random), -3.0, 3.0)); };
  for (const int pairs : {4, 6, 24}) {
    constexpr int kTrials = 2000;
    int covered = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      std::vector<double> slow;
      std::vector<double> fast;
      for (int drift = 1; drift <= pairs; ++drift) {
        slow.push_back(1.5 * drift * jitter());
        fast.push_back(drift * jitter());
      }
      const Ratio ratio = PairedRatio(slow, fast).value();
      covered += ratio.low <= 1.5 && 1.5 <= ratio.high ? 1 : 0;
    }
    EXPECT_GE(covered, 0.95 * kTrials) << pairs;
  }
}

TEST(EstimateMeanTest, CoversTheTruthWhenEachValueResemblesTheOneBefore) {
  std::mt19937 random(1);
  std::normal_distribution<double> step(0, 0.05);
  for (const double correlation : {0.0, 0.4, 0.7}) {
    constexpr int kTrials = 2000;
    int covered = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      std::vector<double> values(16);
      double log = step(random) / std::sqrt(1 - correlation * correlation);
      for (double& value : values) value = std::exp(log = correlation * log + step(random));
      const Ratio mean = EstimateMean(values).value();
      covered += mean.low <= 1 && 1 <= mean.high ? 1 : 0;
    }
    EXPECT_GE(covered, 0.9 * kTrials) << correlation;
  }
}

TEST(EstimateTimeTest, CoversTheTruthWhenAllOfARunDriftsTogether) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> scatter(0, 0.1);
  for (const int processes : {4, 24}) {
    constexpr int kTrials = 2000;
    int covered = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      const double drift = scatter(random);
      std::vector<double> times(processes);
      for (double& time : times) time = 100 * drift * scatter(random);
      const Ratio time = EstimateTime(times).value();
      covered += time.low <= 100 && 100 <= time.high ? 1 : 0;
    }
    EXPECT_GE(covered, 0.92 * kTrials) << processes;
  }
}

TEST(StatisticsTest, SummariesMatchByHand) {
  const std::vector<double> values = {9, 10, 11, 10, 1000};
  EXPECT_DOUBLE_EQ(Mean(values), 208);
  EXPECT_DOUBLE_EQ(Median(values), 10);
  EXPECT_DOUBLE_EQ(Median({1, 4}), 2.5);
  EXPECT_DOUBLE_EQ(StandardDeviation(std::vector<double>{1, 2, 3}), 1);
  EXPECT_DOUBLE_EQ(RelativeSpread(values), 0.14826);
}

TEST(FitTransferTest, RecoversLatencyAndBandwidth) {
  const std::vector<double> bytes = {4, 4096, 1e6, 1e8};
  std::vector<double> nanos = bytes;
  for (double& time : nanos) time = 5000 + time / 25;
  const TransferFit exact = FitTransfer(bytes, nanos).value();
  EXPECT_NEAR(exact.latency_ns, 5000, 1e-6);
  EXPECT_NEAR(exact.bytes_per_second, 25e9, 1);
  nanos[2] /= 2;  // As in a cache.
  EXPECT_NEAR(FitTransfer(bytes, nanos).value().worst_miss, 1, 1e-3);
  EXPECT_FALSE(FitTransfer(std::span(bytes).first(2), nanos));
  EXPECT_FALSE(FitTransfer(bytes, std::vector<double>{9, 8, 7, 6}));
}

RC_GTEST_PROP(HistogramTest, PercentilesOfMergedPartsAreThoseOfTheWhole, ()) {
  auto values = *rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::positive<int>()));
  std::array<Histogram, 2> parts;
  for (const int value : values) parts[value % 2].Add(value);
  parts[0].Merge(parts[1]);
  std::ranges::sort(values);
  RC_ASSERT(parts[0].max == values.back());
  for (const int percent : {50, 90, 99}) {
    const double exact = values[(values.size() * percent + 99) / 100 - 1];
    RC_ASSERT(std::abs(parts[0].Percentile(percent) / exact - 1) <= 0.0005);
  }
}

}  // namespace
}  // namespace xla_dev

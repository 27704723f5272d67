#include "reports/stats/statistics.h"

#include <cmath>
#include <random>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "reports/stats/histogram.h"
#include "tests/support/status_checks.h"

namespace xla_dev {
namespace {

Ratio RatioOfLogs(std::vector<double> logs) {
  for (double& value : logs) value = std::exp(value);
  return PairedRatio(logs, std::vector(logs.size(), 1.0)).value();
}

TEST(PairedRatioTest, MatchesTheSignedRankTable) {
  // For ten values the table's critical sum is 8, so the interval runs from the 9th smallest Walsh
  // average to the 9th largest. For powers of two those are easy to list.
  const Ratio ratio = RatioOfLogs({.001, .002, .004, .008, .016, .032, .064, .128, .256, .512});
  EXPECT_NEAR(std::log(ratio.low), (.004 + .008) / 2, 1e-12);
  EXPECT_NEAR(std::log(ratio.high), (.512 + .002) / 2, 1e-12);
  EXPECT_NEAR(std::log(ratio.estimate), .064, 1e-12);
  EXPECT_EQ(ratio.pairs, 10);
}

TEST(PairedRatioTest, SixPairsSpanTheirRangeAndFiveGiveNothing) {
  const std::vector<double> ones(6, 1);
  const std::vector<double> values = {1, 2, 3, 4, 5, 6};
  EXPECT_DOUBLE_EQ(PairedRatio(values, ones).value().low, 1);
  EXPECT_DOUBLE_EQ(PairedRatio(values, ones).value().high, 6);
  EXPECT_FALSE(PairedRatio(std::span(values).first(5), ones));
  EXPECT_FALSE(PairedRatio(std::vector<double>{0, 2, 3, 4, 5, 6}, ones));
}

TEST(PairedRatioTest, CoversTheTruthNineteenTimesInTwentyDespiteDriftAndOutliers) {
  std::mt19937 random(1);
  std::cauchy_distribution<double> noise(0, 0.02);
  const auto jitter = [&] { return std::exp(std::clamp(noise(random), -3.0, 3.0)); };
  for (const auto& [pairs, trials] :
       {std::pair(12, 2000), std::pair(40, 1000), std::pair(600, 60)}) {
    int covered = 0;
    for (int trial = 0; trial < trials; ++trial) {
      std::vector<double> slow;
      std::vector<double> fast;
      for (int drift = 1; drift <= pairs; ++drift) {
        slow.push_back(1.5 * drift * jitter());
        fast.push_back(drift * jitter());
      }
      const Ratio ratio = PairedRatio(slow, fast).value();
      covered += ratio.low <= 1.5 && 1.5 <= ratio.high ? 1 : 0;
    }
    EXPECT_NEAR(1.0 * covered / trials, 0.955, 3 * std::sqrt(0.05 * 0.95 / trials)) << pairs;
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

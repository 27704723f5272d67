#include "reports/stats/statistics.h"

#include <algorithm>
#include <bit>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "reports/stats/shift.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

std::vector<double> Logarithms(std::span<const double> values) {
  std::vector<double> logs(values.size());
  std::ranges::transform(values, logs.begin(), [](double value) { return std::log(value); });
  return logs;
}

// How many independent values a series is worth, if each resembles the one before it. A short
// series gives a poor estimate of that correlation, so its bias and one standard error are added.
double IndependentValues(std::span<const double> series) {
  const auto count = static_cast<double>(series.size());
  const double mean = Mean(series);
  double squares = 0;
  double products = 0;
  for (size_t i = 0; i < series.size(); ++i) {
    squares += (series[i] - mean) * (series[i] - mean);
    if (i > 0) products += (series[i] - mean) * (series[i - 1] - mean);
  }
  if (squares == 0) return count;
  const double correlation =
      std::clamp(products / squares + 1 / count + 1 / std::sqrt(count), 0.0, 1.0);
  return std::max(count * (1 - correlation) / (1 + correlation), 1.0);
}

// The geometric mean, with Student's interval. tests/perf/measure_intervals.py shows how often the
// intervals hold.
std::optional<Ratio> WithInterval(std::span<const double> values, double independent_values) {
  const double mean = GeometricMean(values);
  if (mean == 0 || values.size() < 2) return std::nullopt;
  const double error = StandardDeviation(Logarithms(values)) / std::sqrt(independent_values);
  const double factor = std::exp(CriticalT(static_cast<double>(values.size() - 1), 0.025) * error);
  return Ratio{mean, mean / factor, mean * factor, std::ssize(values)};
}

// A bucket is a double's exponent and the top ten bits of its mantissa.
constexpr int kDroppedBits = 42;

double MiddleOfBucket(uint32_t bucket) {
  return std::bit_cast<double>((uint64_t{bucket} * 2 + 1) << (kDroppedBits - 1));
}

}  // namespace

double Mean(std::span<const double> values) {
  return values.empty() ? 0 : boost::math::statistics::mean(values.begin(), values.end());
}

double Median(std::vector<double> values) {
  return values.empty() ? 0 : boost::math::statistics::median(values);
}

double StandardDeviation(std::span<const double> values) {
  if (values.size() < 2) return 0;
  return std::sqrt(boost::math::statistics::sample_variance(values.begin(), values.end()));
}

double RobustDeviation(std::vector<double> values) {
  constexpr double kDeviationsPerMad = 1.4826;
  // Not Boost's median_absolute_deviation, which in 1.74 forgets to subtract the median.
  const double median = Median(values);
  for (double& value : values) value = std::abs(value - median);
  return kDeviationsPerMad * Median(std::move(values));
}

double RelativeSpread(const std::vector<double>& values) {
  const double median = Median(values);
  return median == 0 ? 0 : RobustDeviation(values) / median;
}

double LogCostOf(double value, bool higher_is_better) {
  // A counter may be 0, which is as far from 1 as anything gets.
  constexpr double kLeast = 1e-100;
  const double log = std::log(std::clamp(value, kLeast, 1 / kLeast));
  return higher_is_better ? -log : log;
}

double ValueOfLogCost(double log_cost, bool higher_is_better) {
  return std::exp(higher_is_better ? -log_cost : log_cost);
}

double GeometricMean(std::span<const double> values) {
  if (values.empty() || !(std::ranges::min(values) > 0)) return 0;
  return std::exp(Mean(Logarithms(values)));
}

std::optional<Ratio> EstimateMean(std::span<const double> values) {
  return WithInterval(values, IndependentValues(Logarithms(values)));
}

std::optional<Ratio> EstimateTime(std::span<const double> times) { return WithInterval(times, 1); }

std::optional<Ratio> PairedRatio(std::span<const double> numerators,
                                 std::span<const double> denominators) {
  std::vector<double> ratios(std::min(numerators.size(), denominators.size()));
  for (size_t i = 0; i < ratios.size(); ++i) {
    ratios[i] = denominators[i] > 0 ? numerators[i] / denominators[i] : 0;
  }
  return EstimateMean(ratios);
}

std::string FormatTimes(const Ratio& ratio) {
  return fmt::format("{}× ({}–{})", FormatNumber(ratio.estimate), FormatNumber(ratio.low),
                     FormatNumber(ratio.high));
}

std::string FormatShare(const Ratio& ratio) {
  std::string low = FormatPercent(ratio.low);
  low.pop_back();
  return fmt::format("{} ({}–{})", FormatPercent(ratio.estimate), low, FormatPercent(ratio.high));
}

std::optional<TransferFit> FitTransfer(std::span<const double> bytes,
                                       std::span<const double> nanos) {
  if (bytes.size() < 3) return std::nullopt;
  const auto smallest = std::ranges::min_element(bytes) - bytes.begin();
  double products = 0;
  double squares = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const double more_bytes = bytes[i] - bytes[smallest];
    products += more_bytes * (nanos[i] - nanos[smallest]);
    squares += more_bytes * more_bytes;
  }
  const double slope = products / squares;
  TransferFit fit{nanos[smallest] - slope * bytes[smallest], 1e9 / slope, 0};
  if (!(slope > 0 && fit.latency_ns > 0)) return std::nullopt;
  for (size_t i = 0; i < bytes.size(); ++i) {
    fit.worst_miss =
        std::max(fit.worst_miss, std::abs((fit.latency_ns + slope * bytes[i]) / nanos[i] - 1));
  }
  return fit;
}

void Histogram::Add(double value) {
  buckets[static_cast<uint32_t>(std::bit_cast<uint64_t>(value) >> kDroppedBits)] += 1;
  min = count == 0 ? value : std::min(min, value);
  max = std::max(max, value);
  count += 1;
}

void Histogram::Merge(const Histogram& other) {
  if (other.count == 0) return;
  for (const auto& [bucket, values] : other.buckets) buckets[bucket] += values;
  min = count == 0 ? other.min : std::min(min, other.min);
  max = std::max(max, other.max);
  count += other.count;
}

double Histogram::Percentile(int percent) const {
  const int64_t rank = (count * percent + 99) / 100;
  if (rank >= count) return max;
  int64_t seen = 0;
  for (const auto& [bucket, values] : buckets) {
    seen += values;
    if (seen >= rank) return std::clamp(MiddleOfBucket(bucket), min, max);
  }
  return max;
}

}  // namespace xla_dev

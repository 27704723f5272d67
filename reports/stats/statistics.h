#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace xla_dev {

// Each of these returns 0 if there are too few values.
double Mean(std::span<const double> values);
double Median(std::vector<double> values);
double StandardDeviation(std::span<const double> values);

// The standard deviation of normal data, by the median absolute deviation, so that a few outliers
// do not move it.
double RobustDeviation(std::vector<double> values);

// The robust deviation as a share of the median.
double RelativeSpread(const std::vector<double>& values);

// The logarithm of a value, with the sign that makes it grow as the value gets worse.
double LogCostOf(double value, bool higher_is_better);
double ValueOfLogCost(double log_cost, bool higher_is_better);

struct Ratio {
  double estimate;
  double low;
  double high;
  int64_t pairs;
};

// Returns 0 if there are no values, or if any is not positive.
double GeometricMean(std::span<const double> values);

// The geometric mean, with a 95% interval for comparisons within one run. The interval is Student's
// on the logarithms, widened for serial correlation. Needs at least two values.
std::optional<Ratio> EstimateMean(std::span<const double> values);

// As EstimateMean, for a time that is quoted by itself. The interval treats the values as one,
// because a machine's speed drifts between runs about as much as between the processes of a run.
std::optional<Ratio> EstimateTime(std::span<const double> times);

// How many times larger `numerators` are than the `denominators` measured beside them. The estimate
// is exactly the quotient of their geometric means.
std::optional<Ratio> PairedRatio(std::span<const double> numerators,
                                 std::span<const double> denominators);

// Half the width of the interval, as a share of the estimate.
inline double HalfWidth(const Ratio& ratio) {
  return (ratio.high - ratio.low) / 2 / ratio.estimate;
}

// "1.62× (1.55–1.70)" and "98% (97–99%)".
std::string FormatTimes(const Ratio& ratio);
std::string FormatShare(const Ratio& ratio);

// time = latency + bytes / bandwidth.
struct TransferFit {
  double latency_ns;
  double bytes_per_second;
  double worst_miss;  // The largest error at any point, as a share of that point's time.
};

// The least-squares line through the smallest size's point. A free line would be all but decided by
// the largest sizes, whose noise dwarfs any latency. Returns nullopt unless there are three points
// and both terms are positive.
std::optional<TransferFit> FitTransfer(std::span<const double> bytes,
                                       std::span<const double> nanos);

// Counts any number of positive values in bounded space. Percentiles are within 0.05% of the exact
// ones; the extremes are exact.
struct Histogram {
  std::map<uint32_t, int64_t> buckets;
  int64_t count = 0;
  double min = 0;
  double max = 0;

  void Add(double value);
  void Merge(const Histogram& other);

  // The smallest value that `percent` of the values do not exceed. 0 if there are none.
  double Percentile(int percent) const;
};

}  // namespace xla_dev

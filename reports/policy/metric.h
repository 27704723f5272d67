#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>

#include "reports/importers/run.h"
#include "reports/model/quantity.h"

namespace xla_dev {

// The figure by which a benchmark is judged, and the direction in which it is better.
struct Metric {
  enum class Kind : uint8_t { kTime, kThroughput, kByteRate, kItemRate, kBytes, kCounter };

  // "time", "p99", "throughput", "counter:misses" and so on.
  static absl::StatusOr<Metric> Parse(const std::string& name);

  // Throughput becomes that of bytes where `sample` counts bytes, and otherwise that of items.
  // Time becomes the cost or the score of a benchmark that has one instead. Peak memory
  // becomes XLA's plan, unless the benchmark is a whole process.
  Metric SettledBy(const Sample& sample) const;

  // Whether the figure is counted or planned, and so has no noise.
  bool is_exact() const;

  // The median of the repetitions. NotFound if the sample lacks the figure, and InvalidArgument if
  // that is no measurement.
  absl::StatusOr<double> Of(const Sample& sample) const;

  // A log cost is the logarithm of a value, signed so that it grows as the metric gets worse.
  double LogCost(double value) const;
  double ValueOf(double log_cost) const;

  // The difference of log costs at which the metric is worse by `share`.
  double LogCostOfChange(double share) const;

  Quantity quantity() const;
  std::string Format(double value) const;

  std::string name = "time";
  std::string figure = "real_time";
  Kind kind = Kind::kTime;
  bool higher_is_better = false;
};

}  // namespace xla_dev

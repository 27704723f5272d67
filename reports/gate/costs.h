#pragma once

// A benchmark's samples as logarithms of their cost, which is what the statistical rules work on.

#include <cstddef>
#include <vector>

#include "reports/gate/metric.h"
#include "reports/importers/run.h"

namespace xla_dev::gate {

struct ProcessCost {
  // `value` is what Metric::Of gave for the sample.
  static ProcessCost Of(const Sample& sample, const Metric& metric, double value);

  double median = 0;
  double mean = 0;
  double deviation = 0;  // Of the repetitions.
  int slow_bursts = 0;   // Stretches of repetitions that cost far more than the median.
};

using Costs = std::vector<ProcessCost>;

struct BenchmarkCosts {
  size_t fewest_runs() const;

  Costs base;
  Costs candidate;
};

std::vector<double> Column(const Costs& costs, double ProcessCost::* member);

// How far above a typical log cost a slow one lies, where they scatter by `deviation`.
double SlowMargin(double deviation);

}  // namespace xla_dev::gate

#include <algorithm>
#include <cmath>

#include "reports/gate/decide.h"
#include "reports/stats/statistics.h"

namespace xla_dev::gate {

ProcessCost ProcessCost::Of(const Sample& sample, const Metric& metric, double value) {
  const Figure& figure = *sample.Find(metric.figure);
  ProcessCost cost{.median = metric.LogCost(value)};
  if (figure.repetitions.size() == 1) {
    cost.mean = figure.mean && *figure.mean > 0 ? metric.LogCost(*figure.mean) : cost.median;
    cost.slow_bursts = cost.mean > cost.median + SlowMargin(0) ? 1 : 0;
    return cost;
  }
  std::vector<double> logs;
  double sum = 0;
  for (const double repetition : figure.repetitions)
    sum += std::exp(logs.emplace_back(metric.LogCost(repetition)));
  cost.mean = std::log(sum / static_cast<double>(logs.size()));
  cost.deviation = RobustDeviation(logs);
  const double slow = cost.median + SlowMargin(cost.deviation);
  for (size_t i = 0; i < logs.size(); ++i) {
    if (logs[i] > slow && (i == 0 || logs[i - 1] <= slow)) ++cost.slow_bursts;
  }
  return cost;
}

size_t BenchmarkCosts::fewest_runs() const { return std::min(base.size(), candidate.size()); }

std::vector<double> Column(const Costs& costs, double ProcessCost::* member) {
  std::vector<double> values(costs.size());
  std::ranges::transform(costs, values.begin(), member);
  return values;
}

double SlowMargin(double deviation) { return std::max(std::log(1.2), 4 * deviation); }

}  // namespace xla_dev::gate

#include "reports/policy/metric.h"

#include <algorithm>
#include <cmath>

#include "reports/stats/statistics.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

absl::StatusOr<Metric> Metric::Parse(const std::string& name) {
  constexpr std::string_view kCounterPrefix = "counter:";
  if (name.starts_with(kCounterPrefix))
    return Metric{name, name.substr(kCounterPrefix.size()), Kind::kCounter};
  const std::vector<Metric> known = {
      {"time", "real_time"},
      {"cpu_time", "cpu_time"},
      {"p50", "p50_ns"},
      {"p90", "p90_ns"},
      {"p99", "p99_ns"},
      {kMemoryFigure, kMemoryFigure, Kind::kBytes},
      {"planned_memory", kPlannedMemoryFigure, Kind::kBytes},
      {kCompilationsFigure, kCompilationsFigure, Kind::kCounter},
      {kFlopsFigure, kFlopsFigure, Kind::kCounter},
      {"throughput", "", Kind::kThroughput, true},
      {"bytes_per_second", "bytes_per_second", Kind::kByteRate, true},
      {"items_per_second", "items_per_second", Kind::kItemRate, true},
  };
  std::vector<std::string> names;
  for (const Metric& metric : known) {
    if (metric.name == name) return metric;
    names.push_back(metric.name);
  }
  names.emplace_back("counter:NAME");
  return InvalidArgument("{}", DescribeUnknown("metric", name, names));
}

Metric Metric::SettledBy(const Sample& sample) const {
  if (figure == "real_time" && sample.Find(figure) == nullptr) {
    for (const std::string own : {kCostFigure, kScoreFigure}) {
      if (sample.Find(own) != nullptr)
        return {"counter:" + own, own, Kind::kCounter, own == kScoreFigure};
    }
  }
  if (figure == kMemoryFigure && sample.Find(figure) == nullptr)
    return {name, kPlannedMemoryFigure, kind};
  if (kind != Kind::kThroughput) return *this;
  return sample.Find("bytes_per_second") != nullptr
             ? Metric{name, "bytes_per_second", Kind::kByteRate, true}
             : Metric{name, "items_per_second", Kind::kItemRate, true};
}

bool Metric::is_exact() const {
  return figure == kPlannedMemoryFigure || name == kCompilationsFigure || name == kFlopsFigure;
}

absl::StatusOr<double> Metric::Of(const Sample& sample) const {
  const Figure* const found = sample.Find(figure);
  if (found == nullptr || found->repetitions.empty())
    return NotFound("it does not report {}", name);
  const auto& values = found->repetitions;
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
    return InvalidArgument("its {} is not a finite number", name);
  }
  const double value = Median({values.begin(), values.end()});
  // A count may well be 0, but a time of 0 is a benchmark that did not run.
  if (value > 0 || (value == 0 && kind == Kind::kCounter)) return value;
  return InvalidArgument("its {} is {:g}, which cannot be compared", name, value);
}

double Metric::LogCost(double value) const { return LogCostOf(value, higher_is_better); }

double Metric::ValueOf(double log_cost) const { return ValueOfLogCost(log_cost, higher_is_better); }

double Metric::LogCostOfChange(double share) const {
  return LogCost(higher_is_better ? 1 - share : 1 + share);
}

Quantity Metric::quantity() const {
  return kind == Kind::kTime       ? Quantity::kTime
         : kind == Kind::kByteRate ? Quantity::kByteRate
         : kind == Kind::kBytes    ? Quantity::kBytes
         : kind == Kind::kCounter  ? Quantity::kNone
                                   : Quantity::kItemRate;
}

std::string Metric::Format(double value) const {
  return kind == Kind::kCounter ? fmt::format("{:.6g}", value) : FormatQuantity(quantity(), value);
}

}  // namespace xla_dev

#include "reports/bench/rows.h"

#include <algorithm>
#include <cmath>

#include <absl/functional/function_ref.h>

namespace xla_dev {
namespace {

Row RepetitionRow(const CaseResult& result, size_t index) {
  const Repetition& repetition = result.repetitions[index];
  const auto iterations = static_cast<double>(repetition.iterations);
  const double per_second = 1e9 * iterations / repetition.real_ns;
  Row row{.name = result.name,
          .repetition_index = static_cast<int64_t>(index),
          .iterations = repetition.iterations,
          .samples = repetition.latencies.count,
          .batch = repetition.batch,
          .figures = {{"real_time", repetition.real_ns / iterations},
                      {"cpu_time", repetition.cpu_ns / iterations},
                      {"p50_ns", repetition.latencies.Percentile(50)},
                      {"p90_ns", repetition.latencies.Percentile(90)},
                      {"p99_ns", repetition.latencies.Percentile(99)},
                      {"max_ns", repetition.latencies.max}}};
  if (result.bytes_per_operation > 0) {
    row.figures["bytes_per_second"] = per_second * static_cast<double>(result.bytes_per_operation);
  } else {
    row.figures["items_per_second"] = per_second;
  }
  for (const auto& [name, values] : repetition.notes) row.figures[name] = Median(values);
  return row;
}

Row AggregateRow(const std::vector<Row>& repetitions, const std::string& aggregate,
                 absl::FunctionRef<double(const std::vector<double>&)> statistic) {
  Row row{.name = repetitions.front().name + "_" + aggregate,
          .aggregate = aggregate,
          .iterations = std::ssize(repetitions),
          .batch = repetitions.front().batch};
  Series columns;
  for (const Row& repetition : repetitions) {
    row.samples += repetition.samples;
    for (const auto& [name, value] : repetition.figures) columns[name].push_back(value);
  }
  for (const auto& [name, values] : columns) row.figures[name] = statistic(values);
  return row;
}

}  // namespace

std::vector<Row> RowsOf(const CaseResult& result) {
  if (result.error) return {{.name = result.name, .figures = {{"real_time", 0}, {"cpu_time", 0}}}};

  std::vector<Row> repetitions;
  repetitions.reserve(result.repetitions.size());
  for (size_t i = 0; i < result.repetitions.size(); ++i) {
    repetitions.push_back(RepetitionRow(result, i));
  }
  std::vector<Row> rows = repetitions;
  if (repetitions.size() > 1) {
    rows.push_back(AggregateRow(repetitions, "mean", Mean));
    rows.push_back(AggregateRow(repetitions, "median", Median));
    rows.push_back(AggregateRow(repetitions, "stddev", StandardDeviation));
    rows.push_back(AggregateRow(repetitions, "cv", [](const std::vector<double>& values) {
      return StandardDeviation(values) / Mean(values);
    }));
  }
  // A figure that is always zero has no coefficient of variation.
  for (Row& row : rows) {
    std::erase_if(row.figures, [](const auto& figure) { return !std::isfinite(figure.second); });
  }
  std::erase_if(rows, [](const Row& row) {
    return !row.figures.contains("real_time") || !row.figures.contains("cpu_time");
  });
  return rows;
}

}  // namespace xla_dev

#include "scenarios/bench/harness/case_result.h"

#include <cmath>

#include <absl/functional/function_ref.h>

namespace xla_dev::bench {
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
  } else if (!repetition.notes.contains("bytes_per_second")) {
    row.figures["items_per_second"] = per_second;
  }
  for (const auto& [name, values] : repetition.notes) row.figures[name] = Median(values);
  if (const auto factor = row.figures.extract(kBusFactorNote))
    row.figures["bus_bytes_per_second"] = factor.mapped() * row.figures["bytes_per_second"];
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

}  // namespace

Histogram CaseResult::Latencies() const {
  Histogram all;
  for (const Repetition& repetition : repetitions) all.Merge(repetition.latencies);
  return all;
}

std::vector<double> CaseResult::TurnTimes() const {
  std::vector<double> all;
  for (const Repetition& repetition : repetitions) {
    all.insert(all.end(), repetition.turn_ns.begin(), repetition.turn_ns.end());
  }
  return all;
}

std::vector<double> CaseResult::Notes(const std::string& note) const {
  std::vector<double> all;
  for (const Repetition& repetition : repetitions) {
    const auto found = repetition.notes.find(note);
    if (found != repetition.notes.end()) {
      all.insert(all.end(), found->second.begin(), found->second.end());
    }
  }
  return all;
}

std::vector<double> CaseResult::Times() const {
  std::vector<double> times;
  for (const Repetition& repetition : repetitions) {
    times.push_back(repetition.real_ns / static_cast<double>(repetition.iterations));
  }
  return times;
}

std::vector<double> CaseResult::NoteByRepetition(const std::string& note) const {
  std::vector<double> medians;
  for (const Repetition& repetition : repetitions) {
    if (repetition.notes.contains(note)) medians.push_back(Median(repetition.notes.at(note)));
  }
  return medians;
}

std::optional<double> CaseResult::Uncertainty() const {
  const std::optional<Ratio> interval = speed ? speed : EstimateMean(Times());
  return interval && independent ? std::optional(HalfWidth(*interval)) : std::nullopt;
}

std::optional<Ratio> CaseResult::TimeInterval() const {
  return independent ? EstimateTime(Times()) : std::nullopt;
}

Entry CaseResult::ToEntry() const {
  Entry entry{name, scenario, device, params.ToFacts(), error, RowsOf(*this)};
  if (error) return entry;
  const Histogram all = Latencies();
  entry.summary = {{"samples", all.count},
                   {"min_ns", all.min},
                   {"p10_ns", all.Percentile(10)},
                   {"p50_ns", all.Percentile(50)},
                   {"p90_ns", all.Percentile(90)},
                   {"p99_ns", all.Percentile(99)},
                   {"max_ns", all.max},
                   {"noise", RelativeSpread(TurnTimes())},
                   {"time_ns", Time()}};
  if (const std::optional<Ratio> time = TimeInterval()) {
    entry.summary.insert(entry.summary.end(),
                         {{"time_low_ns", time->low}, {"time_high_ns", time->high}});
  }
  if (speed) {
    entry.summary.insert(entry.summary.end(), {{"baseline", baseline},
                                               {"ratio", speed->estimate},
                                               {"low", speed->low},
                                               {"high", speed->high},
                                               {"pairs", speed->pairs}});
  }
  return entry;
}

}  // namespace xla_dev::bench

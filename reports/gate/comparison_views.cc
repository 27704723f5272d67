#include <algorithm>

#include <fmt/format.h>

#include "reports/formats/prometheus.h"
#include "reports/gate/comparison_report.h"

namespace xla_dev::gate {

std::vector<Chart> MakeCharts(const ComparisonReport& report) {
  using enum Strips::Mark::Shape;
  // A cost that rose from 0 would leave no room for the others.
  const auto on_the_axis = [](double ratio) { return std::clamp(ratio, 0.01, 100.0); };
  Strips strips{
      {"cost of NEW over that of BASE", Quantity::kFactor, ChartAxis::Spacing::kLogarithmic, 1}};
  for (const BenchmarkVerdict& one : report.judgement.verdicts) {
    if (!one.ratio) continue;
    const std::string change = FormatChange(one);
    Strips::Row row{.name = report.samples.benchmarks[one.benchmark].NameAndLabel(),
                    .value = fmt::format("{} {}", NameOf(one.result), change),
                    .tone = ToneOf(one)};
    row.marks.push_back({kTick, on_the_axis(1 + one.threshold), 0,
                         fmt::format("threshold {:g}%", 100 * one.threshold)});
    if (one.low || one.high) {
      row.marks.push_back({kBar, on_the_axis(one.low.value_or(*one.ratio)),
                           on_the_axis(one.high.value_or(*one.ratio)), FormatInterval(one)});
    }
    row.marks.push_back({kDot, on_the_axis(*one.ratio), 0, one.metric.name + " " + change});
    strips.rows.push_back(std::move(row));
  }
  if (strips.rows.empty()) return {};
  return {{"Changes", "Each benchmark's change, worst first",
           "The dot is the estimate, the bar its interval, and the tick the threshold. Right of 1× "
           "is worse.",
           std::move(strips)}};
}

std::vector<Reading> MakeReadings(const ComparisonReport& report) {
  std::vector<Reading> readings;
  for (const BenchmarkVerdict& one : report.judgement.verdicts) {
    if (one.ratio) readings.push_back({report.NameOf(one), Quantity::kFactor, *one.ratio});
  }
  return readings;
}

Sheet MakeSheet(const ComparisonReport& report) {
  using Cell = Sheet::Cell;
  Sheet sheet{{"name", "verdict", "effect", "message", "metric", "unit", "base", "new", "ratio",
               "low", "high", "threshold", "base_runs", "new_runs", "label", "base_commit",
               "new_commit"}};
  for (const std::string& problem : report.judgement.problems) {
    sheet.rows.push_back({Cell::Text("the comparison as a whole"), Cell::Text("failed"),
                          Cell::Text("fail"), Cell::Text(problem)});
  }
  for (const BenchmarkVerdict& one : report.judgement.verdicts) {
    sheet.rows.push_back(
        {Cell::Text(report.NameOf(one)), Cell::Text(NameOf(one.result)),
         Cell::Text(NameOf(one.effect)), Cell::Text(one.message), Cell::Text(one.metric.name),
         Cell::Text(std::string(UnitName(one.metric.quantity()))), Cell::Number(one.base),
         Cell::Number(one.candidate), Cell::Number(one.ratio), Cell::Number(one.low),
         Cell::Number(one.high), Cell::Number(one.threshold), Cell::Number(one.base_runs),
         Cell::Number(one.candidate_runs), Cell::Text(report.LabelOf(one)),
         Cell::Text(report.samples.base.commit), Cell::Text(report.samples.candidate.commit)});
  }
  return sheet;
}

std::string RenderInfoGauges(const ComparisonReport& report, const std::string& run) {
  const GateSamples& samples = report.samples;
  std::string text;
  const auto add = [&](const std::string& labels) {
    text +=
        fmt::format("xla_dev_{}_info{{run=\"{}\",{}}} 1\n", report.kind, LabelValue(run), labels);
  };
  if (!samples.base.commit.empty() || !samples.candidate.commit.empty()) {
    add(fmt::format(R"(base_commit="{}",new_commit="{}")", LabelValue(samples.base.commit),
                    LabelValue(samples.candidate.commit)));
  }
  for (const BenchmarkSamples& benchmark : samples.benchmarks) {
    if (benchmark.label().empty()) continue;
    add(fmt::format(R"(name="{}",label="{}")", LabelValue(benchmark.id.Label()),
                    LabelValue(benchmark.label())));
  }
  if (text.empty()) return "";
  return GaugeHeader(report.kind + "_info", "The commits, and the benchmarks' labels.") + text;
}

}  // namespace xla_dev::gate

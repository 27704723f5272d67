#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "reports/formats/exports.h"
#include "reports/gate/comparison_report.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

using Verdicts = std::vector<const BenchmarkVerdict*>;

Document::Grid ComparisonGrid(const ComparisonReport& report, const Verdicts& shown) {
  const std::vector<BenchmarkVerdict>& all = report.judgement.verdicts;
  const bool paired = report.samples.paired;
  const bool only_times = std::ranges::all_of(
      all, [](const BenchmarkVerdict& one) { return one.metric.name == "time"; });
  const bool one_threshold = std::ranges::all_of(
      all, [&](const BenchmarkVerdict& one) { return one.threshold == all[0].threshold; });
  Document::Grid grid{.rows = {{"verdict", "benchmark", "label", "metric", "base", "new", "change",
                                "interval", "threshold", paired ? "pairs" : "runs"}},
                      .left_columns = 4,
                      .name_column = 1};
  for (const BenchmarkVerdict* verdict : shown) {
    const BenchmarkVerdict& one = *verdict;
    grid.rows.push_back(
        {NameOf(one.result), report.NameOf(one), report.LabelOf(one),
         only_times ? "" : one.metric.name, one.base ? one.metric.Format(*one.base) : "",
         one.candidate ? one.metric.Format(*one.candidate) : "", FormatChange(one),
         FormatInterval(one), one_threshold ? "" : fmt::format("{:g}%", 100 * one.threshold),
         !one.ratio ? ""
         : paired   ? std::to_string(one.base_runs)
                    : fmt::format("{}+{}", one.base_runs, one.candidate_runs)});
  }
  return grid;
}

bool NeedsNoAttention(const BenchmarkVerdict& one) {
  using enum BenchmarkVerdict::Result;
  if (one.result == kUnconfirmed)
    return !one.suspect && std::abs(std::log(one.ratio.value_or(1))) <= one.Tolerated();
  return one.effect == Verdict::kPass && one.result != kImproved && one.result != kAccepted;
}

// Passes, and all but the first few rows of one cause, where there are many.
std::pair<Verdicts, Verdicts> SplitOffRepetitive(const std::vector<BenchmarkVerdict>& all) {
  constexpr int kMostUnfolded = 10;
  constexpr int kExamples = 3;
  const auto tells_only_its_cause = [](const BenchmarkVerdict& one) {
    return !one.message.empty() && (!one.ratio || (one.unsettled() && !one.suspect));
  };
  std::map<std::string_view, int> by_cause;
  for (const BenchmarkVerdict& one : all)
    by_cause[one.message] += tells_only_its_cause(one) ? 1 : 0;
  const bool folds_passes = std::ranges::count_if(all, NeedsNoAttention) > kMostUnfolded;

  std::map<std::string_view, int> seen;
  Verdicts shown;
  Verdicts folded;
  for (const BenchmarkVerdict& one : all) {
    const bool repeats = tells_only_its_cause(one) && by_cause[one.message] > kMostUnfolded &&
                         ++seen[one.message] > kExamples;
    (repeats || (folds_passes && NeedsNoAttention(one)) ? folded : shown).push_back(&one);
  }
  return {shown, folded};
}

std::string MedianCell(const std::vector<Sample>& samples, const Metric& metric) {
  std::vector<double> values;
  for (const Sample& sample : samples) {
    if (const absl::StatusOr<double> value = metric.Of(sample); value.ok())
      values.push_back(*value);
  }
  return values.empty() ? "" : metric.Format(Median(values));
}

// Only a whole process has a peak of memory.
Document::Grid ProcessGrid(const ComparisonReport& report) {
  const Metric cpu = *Metric::Parse("cpu_time");
  const Metric memory = *Metric::Parse(kMemoryFigure);
  Document::Grid grid{.rows = {{"benchmark", "base CPU time", "new CPU time", "base peak memory",
                                "new peak memory"}},
                      .caption = "These medians are gated only where a policy names their metric."};
  for (const BenchmarkVerdict& one : report.judgement.verdicts) {
    const BenchmarkSamples& samples = report.samples.benchmarks[one.benchmark];
    if (samples.base.empty() || samples.base[0].Find(kMemoryFigure) == nullptr) continue;
    grid.rows.push_back({report.NameOf(one), MedianCell(samples.base, cpu),
                         MedianCell(samples.candidate, cpu), MedianCell(samples.base, memory),
                         MedianCell(samples.candidate, memory)});
  }
  return grid;
}

}  // namespace

std::string Tally(std::span<const BenchmarkVerdict* const> verdicts) {
  std::map<BenchmarkVerdict::Result, size_t> counts;
  for (const BenchmarkVerdict* one : verdicts) ++counts[one->result];
  std::vector<std::string> parts;
  for (const auto& [result, count] : counts) {
    parts.push_back(fmt::format(
        "{} {}", count, result == BenchmarkVerdict::Result::kPass ? "passed" : NameOf(result)));
  }
  return parts.empty() ? "No benchmarks" : Join(parts, ", ");
}

std::vector<Document::Grid> MakeTables(const ComparisonReport& report) {
  const auto [shown, folded] = SplitOffRepetitive(report.judgement.verdicts);
  std::vector<Document::Grid> tables = {ComparisonGrid(report, shown),
                                        ComparisonGrid(report, folded), ProcessGrid(report)};
  tables[1].title = (shown.empty() ? "" : "Also ") + Tally(folded);
  tables[1].folded = true;
  std::erase_if(tables, [](const Document::Grid& table) { return table.rows.size() == 1; });
  return tables;
}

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

Conclusion ComparisonReport::conclusion() const {
  if (judgement.has_finding) return Conclusion::kFinding;
  if (!judgement.problems.empty()) return Conclusion::kBadInput;
  const bool is_strictly_open = policy.strict && verdict() == Verdict::kInconclusive;
  return judgement.HasSuspect() || is_strictly_open ? Conclusion::kUnsettled : Conclusion::kSound;
}

std::string RenderPrometheus(const ComparisonReport& report, const std::string& run) {
  const GateSamples& samples = report.samples;
  std::string text;
  const auto add = [&](const std::string& labels) {
    text += fmt::format("xla_dev_{}_info{{run=\"{}\",{}}} 1\n", report.context.kind,
                        LabelValue(run), labels);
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
  return RenderGauges(report.context, run, report.verdict() == Verdict::kPass,
                      MakeReadings(report)) +
         GaugeHeader(report.context.kind + "_info", "The commits, and the benchmarks' labels.") +
         text;
}

}  // namespace xla_dev::gate

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "reports/formats/exports.h"
#include "reports/gate/comparison_report.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

using Verdicts = std::vector<const BenchmarkVerdict*>;

// Turns a ratio of costs into the metric's own direction, in which worse throughput falls.
double FactorOf(double ratio, const Metric& metric) {
  return metric.higher_is_better ? 1 / ratio : ratio;
}

// `ratio` is the verdict's own, or one of its bounds. The three are all percentages or all factors.
std::string FormatRatio(std::optional<double> ratio, const BenchmarkVerdict& verdict) {
  if (!ratio) return "?";
  const double factor = FactorOf(*ratio, verdict.metric);
  if (factor > 1e50) return "from 0";
  const bool is_large = std::ranges::any_of(
      std::array{verdict.ratio, verdict.low, verdict.high}, [&](std::optional<double> one) {
        const double other = FactorOf(one.value_or(1), verdict.metric);
        return other >= 3 || other < 0.01;
      });
  if (is_large) return factor < 0.01 ? fmt::format("{:.2g}×", factor) : FormatNumber(factor) + "×";
  const double percent = std::round(1000 * (factor - 1)) / 10;
  return percent == 0 ? "0.0%" : fmt::format("{:+.1f}%", percent);
}

std::string FormatChange(const BenchmarkVerdict& verdict) {
  return verdict.ratio ? FormatRatio(verdict.ratio, verdict) : "";
}

std::string FormatInterval(const BenchmarkVerdict& verdict) {
  if (!verdict.low && !verdict.high) return "";
  std::array ends = {FormatRatio(verdict.low, verdict), FormatRatio(verdict.high, verdict)};
  if (verdict.metric.higher_is_better) std::swap(ends[0], ends[1]);
  return ends[0] + " to " + ends[1];
}

Tone ToneOf(const BenchmarkVerdict& verdict) {
  if (verdict.effect == Verdict::kFail) return Tone::kBad;
  if (verdict.effect == Verdict::kInconclusive) return Tone::kDoubtful;
  return verdict.ratio ? Tone::kGood : Tone::kUnknown;
}

bool IsFromOneRun(const BenchmarkVerdict& one, const GateSamples& samples) {
  return !samples.paired && !one.metric.is_exact() && one.ratio &&
         std::min(one.base_runs, one.candidate_runs) == 1;
}

// What would settle the worst suspect, unless something has failed outright.
std::string DescribeSuspects(const ComparisonReport& report) {
  const std::vector<BenchmarkVerdict>& all = report.judgement.verdicts;
  if (all.empty() || !all.front().suspect) return "";
  const BenchmarkVerdict& worst = all.front();
  const auto others = std::ranges::count_if(all, &BenchmarkVerdict::suspect) - 1;
  return fmt::format(" {}{}{}: {}.", Quote(report.NameOf(worst)),
                     worst.ratio ? fmt::format(" ({})", FormatChange(worst)) : "",
                     others > 0 ? fmt::format(", with {} more", others) : "", worst.message);
}

std::string DescribeThrottling(const GateSamples& samples) {
  const auto was_throttled = [](const Sample& sample) {
    const Figure* const reasons = sample.Find(kThrottleNote);
    return reasons != nullptr &&
           std::ranges::any_of(reasons->repetitions, [](double one) { return one > 0; });
  };
  std::string text;
  for (const auto& [name, side] :
       {std::pair{"BASE", &BenchmarkSamples::base}, {"NEW", &BenchmarkSamples::candidate}}) {
    if (std::ranges::any_of(samples.benchmarks, [&, member = side](const BenchmarkSamples& one) {
          return std::ranges::any_of(one.*member, was_throttled);
        })) {
      text += fmt::format(" {}'s device was throttled.", name);
    }
  }
  return text;
}

// Which commits and which part of the suite the report is about.
std::string DescribeScope(const GateSamples& samples) {
  std::vector<std::string> sentences;
  for (const auto& [name, side] : {std::pair{"BASE", &samples.base}, {"NEW", &samples.candidate}}) {
    if (!side->commit.empty())
      sentences.push_back(fmt::format("{} is {}.", name, side->DescribeCommit()));
  }
  if (const Shard& shard = samples.shard; shard.count > 1) {
    sentences.push_back(
        fmt::format("This is shard {} of {}; xla-dev compare gives the verdict of them all.",
                    shard.number, shard.count));
  }
  return Join(sentences, " ");
}

bool LeavesRoomForRegression(const BenchmarkVerdict& one) {
  return one.ratio && (!one.high || std::log(*one.high) > one.Tolerated());
}

void AddClosingRemarks(const ComparisonReport& report, Document& document) {
  using enum BenchmarkVerdict::Result;
  const GateSamples& samples = report.samples;
  const auto any = [&](const auto& is) {
    return std::ranges::any_of(report.judgement.verdicts, is);
  };
  if (any([&](const BenchmarkVerdict& one) { return IsFromOneRun(one, samples); })) {
    document.AddParagraph(
        "With only one process for each side, a change is unconfirmed: identical code often "
        "differs by 5% and "
        "more from one process to the next. It is a regression only past an explicit --threshold. "
        "For a firm answer use xla-dev gate, or compare folders of ten runs for each side.");
  }
  if (any([&](const BenchmarkVerdict& one) {
        return !samples.paired && one.ratio && !one.metric.is_exact() &&
               !IsFromOneRun(one, samples);
      })) {
    document.AddParagraph(
        "The intervals come from the spread between runs. Drift of the machine between the two "
        "sets looks like a change; xla-dev gate rules that out.");
  }
  if (any([](const BenchmarkVerdict& one) {
        return one.result == kInconclusive && (one.message.empty() || one.suspect) &&
               LeavesRoomForRegression(one);
      })) {
    document.AddParagraph(
        fmt::format("Inconclusive does not mean unchanged: an interval that reaches past the "
                    "threshold leaves room for a regression. {} would settle it.",
                    samples.paired ? "A quieter machine, a longer --min-time or a higher threshold"
                                   : "More runs a side, or a higher threshold,"));
  }
  if (any([](const BenchmarkVerdict& one) {
        return one.result == kInconclusive && one.message.empty() && !LeavesRoomForRegression(one);
      })) {
    document.AddParagraph(
        "Where a benchmark is inconclusive with no interval, or one within the threshold, the gate "
        "ended before it had measured enough pairs to judge it.");
  }
  if (any([](const BenchmarkVerdict& one) {
        return one.result == kMissing && one.effect == Verdict::kFail;
      })) {
    document.AddParagraph("If a benchmark was removed on purpose, name it with --allow-missing.");
  }
}

// "1 regressed, 130 passed".
std::string Tally(const Verdicts& verdicts) {
  std::map<BenchmarkVerdict::Result, size_t> counts;
  for (const BenchmarkVerdict* one : verdicts) ++counts[one->result];
  std::vector<std::string> parts;
  for (const auto& [result, count] : counts) {
    parts.push_back(fmt::format(
        "{} {}", count, result == BenchmarkVerdict::Result::kPass ? "passed" : NameOf(result)));
  }
  return parts.empty() ? "No benchmarks" : Join(parts, ", ");
}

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

// Returns the rows to show and those to fold away. Where there are many, passes are folded, and so
// are all but the first few rows with one cause.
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

void AddTables(const ComparisonReport& report, Document& document) {
  const auto [shown, folded] = SplitOffRepetitive(report.judgement.verdicts);
  document.AddTable(ComparisonGrid(report, shown));
  Document::Grid rest = ComparisonGrid(report, folded);
  rest.title = (shown.empty() ? "" : "Also ") + Tally(folded);
  rest.folded = true;
  document.AddTable(std::move(rest));
  document.AddTable(ProcessGrid(report));
}

Document::List ListReasons(const ComparisonReport& report) {
  Document::List list{.title = "Why it is slower"};
  for (const BenchmarkVerdict& one : report.judgement.verdicts) {
    const auto& explanation = report.samples.benchmarks[one.benchmark].explanation;
    if (explanation && (!explanation->empty() || std::log(one.ratio.value_or(1)) > one.Tolerated()))
      list.items.push_back({report.NameOf(one), profile::DescribeReasons(*explanation)});
  }
  return list;
}

}  // namespace

std::string DescribeVerdict(const BenchmarkVerdict& verdict) {
  std::string text = NameOf(verdict.result);
  if (const Metric& metric = verdict.metric; verdict.ratio) {
    text += fmt::format(": {} went from {} to {}, {}", metric.name, metric.Format(*verdict.base),
                        metric.Format(*verdict.candidate), FormatChange(verdict));
  }
  if (verdict.low || verdict.high) text += " (" + FormatInterval(verdict) + ")";
  return text + (verdict.message.empty() ? "" : "; " + verdict.message);
}

Document MakeDocument(const ComparisonReport& report) {
  const Judgement& judgement = report.judgement;
  std::vector<const BenchmarkVerdict*> all;
  for (const BenchmarkVerdict& one : judgement.verdicts) all.push_back(&one);
  Document document{
      .title = "xla-dev " + report.context.kind,
      .verdict = judgement.verdict,
      .headline = Tally(all) + "." + DescribeThrottling(report.samples) + DescribeSuspects(report)};
  for (const std::string& problem : judgement.problems) document.headline += " " + problem;
  document.AddParagraph(DescribeScope(report.samples));
  // A figure that has moved is best read with its likely cause in mind.
  const std::vector<std::string> differences = DescribeDifferences(report.samples);
  document.AddList("What differs", differences);
  AddTables(report, document);
  document.Add(ListReasons(report));
  constexpr size_t kMostFilesNamed = 20;
  if (const std::vector<std::string>& files = report.samples.changed_files; !files.empty())
    document.AddList("Changed files", {NameFirstFew(files, kMostFilesNamed)});
  Causes causes;
  for (const BenchmarkVerdict& one : judgement.verdicts)
    causes.Add(report.NameOf(one), one.message);
  document.Add(causes.AsList("Details"));
  std::vector<std::string> warnings = judgement.warnings;
  for (const std::string& difference : differences) std::erase(warnings, difference);
  document.AddList("Warnings", warnings);
  AddClosingRemarks(report, document);
  return document;
}

std::vector<JunitCase> MakeJunitCases(const ComparisonReport& report) {
  using enum JunitCase::Result;
  const std::string group = "xla-dev." + report.context.kind;
  const std::string scope = DescribeScope(report.samples);
  std::vector<JunitCase> cases;
  if (!report.judgement.problems.empty()) {
    cases.push_back(
        {group, "the comparison as a whole", kError, Join(report.judgement.problems, " ")});
  }
  for (const BenchmarkVerdict& one : report.judgement.verdicts) {
    const std::string label = report.LabelOf(one);
    const std::string message = DescribeVerdict(one) +
                                (label.empty() ? "" : "; its label is " + label) +
                                (scope.empty() ? "" : ". " + scope);
    const bool open = one.effect == Verdict::kInconclusive;
    const bool fails =
        one.effect == Verdict::kFail || one.suspect || (open && report.policy.strict);
    cases.push_back({group, report.NameOf(one),
                     fails                ? kFailure
                     : open || !one.ratio ? kSkipped
                                          : kPassed,
                     message});
  }
  return cases;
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
         Cell::Text(UnitName(one.metric.quantity())), Cell::Number(one.base),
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
  if (!text.empty())
    text = GaugeHeader(report.context.kind + "_info", "The commits, and the benchmarks' labels.") +
           text;
  return RenderGauges(report.context, run, report.verdict() == Verdict::kPass,
                      MakeReadings(report)) +
         text;
}

}  // namespace xla_dev::gate

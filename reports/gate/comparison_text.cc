#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "reports/gate/comparison_report.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

bool IsFromOneRun(const BenchmarkVerdict& one, const GateSamples& samples) {
  return !samples.paired && one.ratio && std::min(one.base_runs, one.candidate_runs) == 1;
}

std::string Tally(const Judgement& judgement) {
  std::map<BenchmarkVerdict::Result, size_t> counts;
  for (const BenchmarkVerdict& one : judgement.verdicts) ++counts[one.result];
  std::vector<std::string> parts;
  for (const auto& [result, count] : counts) {
    parts.push_back(fmt::format(
        "{} {}", count, result == BenchmarkVerdict::Result::kPass ? "passed" : NameOf(result)));
  }
  return parts.empty() ? "No benchmarks." : Join(parts, ", ") + ".";
}

// What would settle the worst suspect, unless something has failed outright.
std::string DescribeSuspects(const ComparisonReport& report) {
  const std::vector<BenchmarkVerdict>& all = report.judgement.verdicts;
  if (all.empty() || !all.front().suspect) return "";
  const BenchmarkVerdict& worst = all.front();
  const auto others = std::ranges::count_if(all, &BenchmarkVerdict::suspect) - 1;
  return fmt::format(
      " {}{}{}: {}.", Quote(report.LabelOf(worst)),
      worst.ratio ? fmt::format(" ({})", FormatChange(*worst.ratio, worst.metric)) : "",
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

Document::Grid ComparisonGrid(const ComparisonReport& report) {
  const std::vector<BenchmarkVerdict>& all = report.judgement.verdicts;
  const bool paired = report.samples.paired;
  const bool only_times = std::ranges::all_of(
      all, [](const BenchmarkVerdict& one) { return one.metric.name == "time"; });
  const bool one_threshold = std::ranges::all_of(
      all, [&](const BenchmarkVerdict& one) { return one.threshold == all[0].threshold; });
  Document::Grid grid{.rows = {{"verdict", "benchmark", "metric", "base", "new", "change",
                                "interval", "threshold", paired ? "pairs" : "runs"}},
                      .left_columns = 3,
                      .name_column = 1};
  for (const BenchmarkVerdict& one : all) {
    grid.rows.push_back({NameOf(one.result), report.LabelOf(one), only_times ? "" : one.metric.name,
                         one.base ? one.metric.Format(*one.base) : "",
                         one.candidate ? one.metric.Format(*one.candidate) : "",
                         one.ratio ? FormatChange(*one.ratio, one.metric) : "", FormatInterval(one),
                         one_threshold ? "" : fmt::format("{:g}%", 100 * one.threshold),
                         !one.ratio ? ""
                         : paired   ? std::to_string(one.base_runs)
                                    : fmt::format("{}+{}", one.base_runs, one.candidate_runs)});
  }
  return grid;
}

std::vector<std::string> ClosingRemarks(const ComparisonReport& report) {
  using enum BenchmarkVerdict::Result;
  const GateSamples& samples = report.samples;
  const auto any = [&](const auto& is) {
    return std::ranges::any_of(report.judgement.verdicts, is);
  };
  std::vector<std::string> advice;
  if (any([&](const BenchmarkVerdict& one) { return IsFromOneRun(one, samples); })) {
    advice.emplace_back(
        "With one process a side, a change is unconfirmed: identical code often differs by 5% and "
        "more from one process to the next. It is a regression only past an explicit --threshold. "
        "For a firm answer use xla-dev gate, or compare folders of ten runs a side.");
  }
  if (any([&](const BenchmarkVerdict& one) {
        return !samples.paired && one.ratio && !IsFromOneRun(one, samples);
      })) {
    advice.emplace_back(
        "The intervals come from the spread between runs. Drift of the machine between the two "
        "sets looks like a change; xla-dev gate rules that out.");
  }
  if (any([](const BenchmarkVerdict& one) {
        return one.result == kInconclusive && !one.suspect;
      })) {
    advice.push_back(
        fmt::format("Inconclusive does not mean unchanged: the interval leaves room for a "
                    "regression. {} would settle it.",
                    samples.paired ? "A quieter machine, a longer --min-time or a higher threshold"
                                   : "More runs a side, or a higher threshold,"));
  }
  if (any([](const BenchmarkVerdict& one) {
        return one.result == kMissing && one.effect == Verdict::kFail;
      })) {
    advice.emplace_back("If a benchmark was removed on purpose, name it with --allow-missing.");
  }
  return advice;
}

}  // namespace

std::string FormatChange(double ratio, const Metric& metric) {
  const double factor = metric.higher_is_better ? 1 / ratio : ratio;
  if (factor > 1e50) return "from 0";
  if (factor >= 3) return FormatNumber(factor) + "×";
  if (factor < 0.01) return fmt::format("{:.2g}×", factor);
  const double percent = std::round(1000 * (factor - 1)) / 10;
  return percent == 0 ? "0.0%" : fmt::format("{:+.1f}%", percent);
}

std::string FormatInterval(const BenchmarkVerdict& verdict) {
  if (!verdict.low && !verdict.high) return "";
  std::array<std::string, 2> ends = {
      verdict.low ? FormatChange(*verdict.low, verdict.metric) : "?",
      verdict.high ? FormatChange(*verdict.high, verdict.metric) : "?"};
  if (verdict.metric.higher_is_better) std::swap(ends[0], ends[1]);
  return ends[0] + " to " + ends[1];
}

Tone ToneOf(const BenchmarkVerdict& verdict) {
  if (verdict.effect == Verdict::kFail) return Tone::kBad;
  if (verdict.effect == Verdict::kInconclusive) return Tone::kDoubtful;
  return verdict.ratio ? Tone::kGood : Tone::kUnknown;
}

Document MakeDocument(const ComparisonReport& report) {
  const Judgement& judgement = report.judgement;
  Document document{
      .title = "xla-dev " + report.kind,
      .verdict = judgement.verdict,
      .headline = Tally(judgement) + DescribeThrottling(report.samples) + DescribeSuspects(report)};
  for (const std::string& problem : judgement.problems) document.headline += " " + problem;
  // A figure that has moved is best read with its likely cause in mind.
  const std::vector<std::string> differences = DescribeDifferences(report.samples);
  document.AddList("What differs", differences);
  if (!judgement.verdicts.empty()) document.blocks.emplace_back(ComparisonGrid(report));

  Document::List details{"Details"};
  for (const BenchmarkVerdict& one : judgement.verdicts) {
    if (one.message.empty()) continue;
    details.items.push_back({report.LabelOf(one), {one.message}});
  }
  document.Add(std::move(details));
  std::vector<std::string> warnings = judgement.warnings;
  for (const std::string& difference : differences) std::erase(warnings, difference);
  document.AddList("Warnings", warnings);
  for (std::string& text : ClosingRemarks(report))
    document.blocks.emplace_back(Document::Paragraph{std::move(text)});
  return document;
}

std::vector<JunitCase> MakeJunitCases(const ComparisonReport& report) {
  using enum JunitCase::Result;
  const std::string group = "xla-dev." + report.kind;
  std::vector<JunitCase> cases;
  if (!report.judgement.problems.empty()) {
    cases.push_back(
        {group, "the comparison as a whole", kError, Join(report.judgement.problems, " ")});
  }
  for (const BenchmarkVerdict& one : report.judgement.verdicts) {
    std::string message = NameOf(one.result);
    if (one.ratio) {
      message +=
          fmt::format(": {} went from {} to {}, {}", one.metric.name, one.metric.Format(*one.base),
                      one.metric.Format(*one.candidate), FormatChange(*one.ratio, one.metric));
    }
    if (one.low || one.high) message += " (" + FormatInterval(one) + ")";
    if (!one.message.empty()) message += "; " + one.message;
    const bool open = one.effect == Verdict::kInconclusive;
    const bool fails =
        one.effect == Verdict::kFail || one.suspect || (open && report.policy.strict);
    cases.push_back({group, report.LabelOf(one),
                     fails                ? kFailure
                     : open || !one.ratio ? kSkipped
                                          : kPassed,
                     message});
  }
  return cases;
}

}  // namespace xla_dev::gate

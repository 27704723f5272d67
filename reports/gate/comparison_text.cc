#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "reports/gate/comparison_report.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

bool IsFromOneRun(const BenchmarkVerdict& one, const GateSamples& samples) {
  return !samples.paired && one.ratio && std::min(one.base_runs, one.candidate_runs) == 1;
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

// In the metric's own direction.
double FactorOf(double ratio, const Metric& metric) {
  return metric.higher_is_better ? 1 / ratio : ratio;
}

// `ratio` is the verdict's own, or one of its bounds.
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

bool LeavesRoomForRegression(const BenchmarkVerdict& one) {
  return one.ratio && (!one.high || std::log(*one.high) > one.Tolerated());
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
        return one.result == kInconclusive && (one.message.empty() || one.suspect) &&
               LeavesRoomForRegression(one);
      })) {
    advice.push_back(
        fmt::format("Inconclusive does not mean unchanged: an interval that reaches past the "
                    "threshold leaves room for a regression. {} would settle it.",
                    samples.paired ? "A quieter machine, a longer --min-time or a higher threshold"
                                   : "More runs a side, or a higher threshold,"));
  }
  if (any([](const BenchmarkVerdict& one) {
        return one.result == kInconclusive && one.message.empty() && !LeavesRoomForRegression(one);
      })) {
    advice.emplace_back(
        "Where a benchmark is inconclusive with no interval, or one within the threshold, the gate "
        "ended before it had the pairs to test it.");
  }
  if (any([](const BenchmarkVerdict& one) {
        return one.result == kMissing && one.effect == Verdict::kFail;
      })) {
    advice.emplace_back("If a benchmark was removed on purpose, name it with --allow-missing.");
  }
  return advice;
}

}  // namespace

std::string FormatChange(const BenchmarkVerdict& verdict) {
  return verdict.ratio ? FormatRatio(verdict.ratio, verdict) : "";
}

std::string FormatInterval(const BenchmarkVerdict& verdict) {
  if (!verdict.low && !verdict.high) return "";
  std::array ends = {FormatRatio(verdict.low, verdict), FormatRatio(verdict.high, verdict)};
  if (verdict.metric.higher_is_better) std::swap(ends[0], ends[1]);
  return ends[0] + " to " + ends[1];
}

std::string DescribeVerdict(const BenchmarkVerdict& verdict) {
  std::string text = NameOf(verdict.result);
  if (const Metric& metric = verdict.metric; verdict.ratio) {
    text += fmt::format(": {} went from {} to {}, {}", metric.name, metric.Format(*verdict.base),
                        metric.Format(*verdict.candidate), FormatChange(verdict));
  }
  if (verdict.low || verdict.high) text += " (" + FormatInterval(verdict) + ")";
  return text + (verdict.message.empty() ? "" : "; " + verdict.message);
}

Tone ToneOf(const BenchmarkVerdict& verdict) {
  if (verdict.effect == Verdict::kFail) return Tone::kBad;
  if (verdict.effect == Verdict::kInconclusive) return Tone::kDoubtful;
  return verdict.ratio ? Tone::kGood : Tone::kUnknown;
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
  if (std::string scope = DescribeScope(report.samples); !scope.empty())
    document.blocks.emplace_back(Document::Paragraph{std::move(scope)});
  // A figure that has moved is best read with its likely cause in mind.
  const std::vector<std::string> differences = DescribeDifferences(report.samples);
  document.AddList("What differs", differences);
  std::ranges::move(MakeTables(report), std::back_inserter(document.blocks));
  Causes causes;
  for (const BenchmarkVerdict& one : judgement.verdicts)
    causes.Add(report.NameOf(one), one.message);
  document.Add(causes.AsList("Details"));
  std::vector<std::string> warnings = judgement.warnings;
  for (const std::string& difference : differences) std::erase(warnings, difference);
  document.AddList("Warnings", warnings);
  for (std::string& text : ClosingRemarks(report))
    document.blocks.emplace_back(Document::Paragraph{std::move(text)});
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

}  // namespace xla_dev::gate

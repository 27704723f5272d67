#include "reports/gate/bisect_report.h"

#include "reports/formats/json_fields.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {

void DeclareFields(JsonFields& fields, FlagGain& gain) {
  fields.Required("flags", gain.flags);
  fields.Required("speed", gain.speed);
  fields.Required("restores", gain.restores);
}

void DeclareFields(JsonFields& fields, VersionStep& step) {
  fields.Required("benchmark", step.benchmark);
  fields.Required("before", step.before);
  fields.Required("after", step.after);
  fields.IfSet("skipped", step.skipped);
  fields.Required("ratio", step.ratio);
  fields.IfSet("low", step.low);
  fields.IfSet("high", step.high);
  fields.Required("before_ns", step.before_ns);
  fields.Required("pairs", step.pairs);
  fields.Required("explanation", step.explanation);
  fields.IfSet("was_profiled", step.was_profiled);
  fields.IfSet("summary", step.summary);
  fields.IfSet("changed_files", step.changed_files);
  fields.IfSet("flags_were_tried", step.flags_were_tried);
  fields.IfSet("fastest_flags", step.fastest_flags);
}

void DeclareFields(JsonFields& fields, SkippedVersion& skipped) {
  fields.Required("version", skipped.version);
  fields.Required("reason", skipped.reason);
}

void DeclareFields(JsonFields& fields, BisectReport& report) {
  fields.Required("context", report.context);
  fields.Derived("verdict", NameOf(report.verdict()));
  fields.Required("steps", report.steps);
  fields.Required("speedups", report.speedups);
  fields.Required("skipped", report.skipped);
  fields.Required("problems", report.problems);
  fields.Required("warnings", report.warnings);
  fields.Required("versions", report.versions);
  fields.Required("tried", report.tried);
  fields.IfSet("bug_report", report.bug_report);
}

std::string ShortVersion(const std::string& version) {
  return version.find('.') == std::string::npos ? ShortCommit(version) : version;
}

namespace {

std::string NameOfStep(const VersionStep& step) {
  return ShortVersion(step.before) + " → " + ShortVersion(step.after);
}

std::string DescribeChange(const VersionStep& step) {
  return fmt::format("{} went from {} to {}, {:.2f}×", step.benchmark,
                     FormatDuration(step.before_ns), FormatDuration(step.before_ns * step.ratio),
                     step.ratio) +
         (step.low && step.high ? fmt::format(" ({:.2f}–{:.2f}).", *step.low, *step.high) : ".");
}

std::vector<std::string> DescribeVersionStep(const VersionStep& step) {
  std::vector<std::string> lines = {DescribeChange(step)};
  if (!step.summary.empty())
    lines.push_back(ShortVersion(step.after) + " is " + Quote(step.summary) + ".");
  if (!step.skipped.empty()) {
    std::vector<std::string> names;
    std::ranges::transform(step.skipped, std::back_inserter(names), ShortVersion);
    lines.push_back(
        fmt::format("It may have begun in {}, which could not be measured.", NameFirstFew(names)));
  }
  if (step.was_profiled)
    std::ranges::move(profile::DescribeReasons(step.explanation), std::back_inserter(lines));
  if (step.explanation.empty() && !step.changed_files.empty())
    lines.push_back("It changes " + NameFirstFew(step.changed_files, 10) + ".");
  if (const std::optional<FlagGain>& gain = step.fastest_flags) {
    lines.push_back(fmt::format(
        "{} {}, at {:.2f}× the speed and with the same results.", gain->flags,
        gain->restores ? "brings the speed back" : "helps, but does not bring the speed back",
        gain->speed));
  } else if (step.flags_were_tried) {
    lines.emplace_back(
        "None of the flags that are known to matter was clearly faster in a short trial. bench "
        "--tune measures them for longer.");
  }
  return lines;
}

}  // namespace

std::string RenderJson(const BisectReport& report) { return DumpJson(JsonFields::Write(report)); }

absl::StatusOr<BisectReport> BisectReport::FromJson(const Json& json) {
  XLA_DEV_ASSIGN_OR_RETURN(BisectReport report, JsonFields::Read<BisectReport>(json));
  XLA_DEV_RETURN_IF_ERROR(CheckStoredVerdict(json, report.verdict()));
  return report;
}

Document MakeDocument(const BisectReport& report) {
  Document document{
      .title = "xla-dev bisect",
      .verdict = report.verdict(),
      .headline = fmt::format(
          "{} in a range of {}, of which {} were tried.",
          report.steps.empty()
              ? (report.problems.empty() ? "No slowdown was found" : "No step could be located")
              : FormatCount(report.steps.size(), "slowdown"),
          FormatCount(report.versions.size(), "version"), report.tried.size())};
  for (const auto& [title, steps] :
       {std::pair("Slower", &report.steps), std::pair("Faster", &report.speedups)}) {
    Document::List list{.title = title};
    for (const VersionStep& step : *steps)
      list.items.push_back({NameOfStep(step), DescribeVersionStep(step)});
    document.Add(list);
  }
  document.AddList("Not settled", report.problems);
  Causes skipped;
  for (const SkippedVersion& one : report.skipped)
    skipped.Add(ShortVersion(one.version), one.reason);
  document.Add(skipped.AsList("Skipped"));
  document.AddList("Warnings", report.warnings);
  if (!report.bug_report.empty())
    document.AddParagraph(report.bug_report +
                          " has what a bug report needs, without your inputs and arrays.");
  return document;
}

std::vector<Chart> MakeCharts(const BisectReport& report) {
  using enum Strips::Mark::Shape;
  Strips strips{
      {"time after over time before", Quantity::kFactor, ChartAxis::Spacing::kLogarithmic, 1}};
  for (const auto* steps : {&report.steps, &report.speedups}) {
    for (const VersionStep& step : *steps) {
      const double low = step.low.value_or(step.ratio);
      const double high = step.high.value_or(step.ratio);
      strips.rows.push_back(
          {.name = NameOfStep(step) + " " + step.benchmark,
           .value = fmt::format("{:.2f}×", step.ratio),
           .marks = {{kBar, low, high, fmt::format("{:.2f}× to {:.2f}×", low, high)},
                     {kDot, step.ratio, 0, DescribeChange(step)}},
           .tone = step.ratio > 1 ? Tone::kBad : Tone::kGood});
    }
  }
  if (strips.rows.empty()) return {};
  return {{"Steps", "Each step's size", "The dot is the estimate, and the bar its interval.",
           std::move(strips)}};
}

std::vector<Reading> MakeReadings(const BisectReport& report) {
  std::vector<Reading> readings;
  for (const VersionStep& step : report.steps)
    readings.push_back({step.benchmark + "/" + step.after, Quantity::kFactor, step.ratio});
  return readings;
}

Sheet MakeSheet(const BisectReport& report) {
  using Cell = Sheet::Cell;
  Sheet sheet{{"benchmark", "before", "after", "ratio", "low", "high", "before_ns", "explanation"}};
  for (const auto* steps : {&report.steps, &report.speedups}) {
    for (const VersionStep& step : *steps) {
      sheet.rows.push_back(
          {Cell::Text(step.benchmark), Cell::Text(step.before), Cell::Text(step.after),
           Cell::Number(step.ratio), Cell::Number(step.low), Cell::Number(step.high),
           Cell::Number(step.before_ns),
           Cell::Text(step.explanation.empty() ? "" : step.explanation.front().text)});
    }
  }
  return sheet;
}

std::vector<JunitCase> MakeJunitCases(const BisectReport& report) {
  using enum JunitCase::Result;
  const std::string group = "xla-dev.bisect";
  std::vector<JunitCase> cases;
  for (const VersionStep& step : report.steps)
    cases.push_back({group, step.benchmark + " " + NameOfStep(step), kFailure,
                     Join(DescribeVersionStep(step), " ")});
  if (cases.empty() || !report.problems.empty())
    cases.push_back({group, "the range as a whole", report.problems.empty() ? kPassed : kError,
                     Join(report.problems, " ")});
  return cases;
}

}  // namespace xla_dev::gate

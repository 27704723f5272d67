#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "reports/history/history.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::history {
namespace {

std::string HistoryHeadline(const HistoryReport& report) {
  const History& history = report.history;
  std::string text;
  if (!history.steps.empty() && history.steps.front().is_open()) {
    const SeriesStep& step = history.steps.front();
    const Subject& subject = history.subjects[step.subject];
    const auto others =
        std::ranges::count_if(history.steps,
                              [&](const SeriesStep& other) {
                                return other.is_open() && other.revision == step.revision;
                              }) -
        1;
    const bool has_total = step.total && *step.total > step.ratio * std::exp(0.05);
    text = fmt::format(
        "{} {} {}{}{}. ", subject.is_suite ? "T" + subject.name.substr(1) : Quote(subject.name),
        step.status == SeriesStep::Status::kHolds ? "is" : "looks", history.Describe(step),
        has_total ? ", and " + DescribeRatio(*step.total, subject) + " in all" : "",
        others > 0 ? "; " + FormatCount(others, "more step") + " came with it" : "");
  }
  std::set<std::string> commits;
  for (const Revision& revision : history.revisions) commits.insert(revision.commit);
  const std::string span = commits.contains("") ? FormatCount(history.revisions.size(), "run")
                           : commits.size() == history.revisions.size()
                               ? FormatCount(commits.size(), "commit")
                               : FormatCount(history.revisions.size(), "night") + " of " +
                                     FormatCount(commits.size(), "commit");
  std::map<SeriesStep::Status, size_t> counts;
  for (const SeriesStep& step : history.steps) ++counts[step.status];
  std::vector<std::string> parts;
  for (const auto& [status, count] : counts) {
    const bool hold = status == SeriesStep::Status::kHolds && count > 1;
    parts.push_back(fmt::format("{} {}", count, hold ? "hold" : NameOf(status)));
  }
  const Revision& newest = history.revisions.back();
  text += fmt::format("{} in {} over {} up to {}, in {}{}{}.", parts.empty() ? "No step" : "Steps",
                      FormatCount(report.benchmarks, "benchmark"), span, newest.Name(),
                      newest.rank ? "git's order" : "the order of their dates",
                      parts.empty() ? "" : ": ", Join(parts, ", "));
  for (const HistoryReport::Problem& problem : report.problems) {
    if (problem.name.empty()) text += " " + problem.message;
  }
  const size_t untested = report.problems.size() -
                          std::ranges::count(report.problems, "", &HistoryReport::Problem::name);
  if (untested > 0)
    text += fmt::format(" {} could not be tested.", FormatCount(untested, "benchmark") +
                                                        (untested == 1 ? " or job" : " or jobs"));
  return text;
}

std::vector<std::string> HistoryAdvice(const HistoryReport& report) {
  const History& history = report.history;
  std::vector<std::string> advice;
  const auto skips_commits = [&](const SeriesStep& step) {
    const std::optional<size_t> first = history.revisions[step.revision].rank;
    const std::optional<size_t> last = history.revisions[step.previous].rank;
    return step.status == SeriesStep::Status::kHolds && !step.is_gradual && !step.has_same_code &&
           first && last && *first > *last + 1;
  };
  if (const auto step = std::ranges::find_if(history.steps, skips_commits);
      step != history.steps.end()) {
    advice.push_back(fmt::format(
        "The commits between {1} and {0} were not measured, so the step of {2} may be one of "
        "theirs. To find it, begin with git bisect start {0} {1}, and let git bisect run call "
        "xla-dev gate --base-ref {1}.",
        history.revisions[step->revision].Name(), history.revisions[step->previous].Name(),
        Quote(history.subjects[step->subject].name)));
  }
  if (std::ranges::any_of(history.steps, [](const SeriesStep& step) {
        return !step.is_confirmed() && step.note.empty();
      })) {
    advice.emplace_back(
        "A suspect or unconfirmed step has too few commits on one side to be told from a stray "
        "value. More commits, or three runs of the commit that stands alone, would settle it.");
  }
  if (std::ranges::any_of(history.steps, &SeriesStep::is_open)) {
    advice.emplace_back(
        "Once you have dealt with these steps, add --accept --policy policy.json. That file then "
        "lets "
        "them pass, and no later one.");
  }
  return advice;
}

}  // namespace

Document MakeDocument(const HistoryReport& report) {
  Document document{"xla-dev history", report.verdict(), HistoryHeadline(report),
                    MakeBlocks(report.history)};
  Causes untested;
  for (const HistoryReport::Problem& problem : report.problems) {
    if (!problem.name.empty()) untested.Add(problem.name, problem.message);
  }
  document.Add(untested.AsList("Not tested, which --allow-missing excuses"));
  document.AddList("Warnings", report.warnings);
  for (std::string& text : HistoryAdvice(report))
    document.blocks.emplace_back(Document::Paragraph{std::move(text)});
  return document;
}

std::vector<Chart> MakeCharts(const HistoryReport& report) { return MakeCharts(report.history); }

std::vector<Reading> MakeReadings(const HistoryReport& report) {
  std::vector<Reading> readings;
  std::set<size_t> seen;
  for (const SeriesStep& step : report.history.steps) {
    if (step.status == SeriesStep::Status::kHolds && seen.insert(step.subject).second)
      readings.push_back(
          {report.history.subjects[step.subject].name, Quantity::kFactor, step.ratio});
  }
  return readings;
}

Sheet MakeSheet(const HistoryReport& report) {
  using Cell = Sheet::Cell;
  const History& history = report.history;
  Sheet sheet{{"name", "status", "commit", "message", "ratio", "previous_commit", "measured",
               "unit", "before", "after", "now", "hardware", "label", "total"}};
  for (const HistoryReport::Problem& problem : report.problems)
    sheet.rows.push_back(
        {Cell::Text(problem.name), Cell::Text("untested"), {}, Cell::Text(problem.message)});
  for (const SeriesStep& step : history.steps) {
    const Subject& subject = history.subjects[step.subject];
    sheet.rows.push_back(
        {Cell::Text(subject.name), Cell::Text(NameOf(step.status)),
         Cell::Text(step.has_same_code ? "" : history.revisions[step.revision].commit),
         Cell::Text(step.note), Cell::Number(step.ratio),
         Cell::Text(history.revisions[step.previous].commit),
         Cell::Text(history.revisions[step.revision].date),
         Cell::Text(std::string(UnitName(subject.quantity))), Cell::Number(step.before),
         Cell::Number(step.after), Cell::Number(step.now), Cell::Text(step.environment),
         Cell::Text(subject.label), Cell::Number(step.total)});
  }
  return sheet;
}

std::vector<JunitCase> MakeJunitCases(const HistoryReport& report) {
  using enum JunitCase::Result;
  const std::string group = "xla-dev.history";
  const bool fails = report.verdict() == Verdict::kFail || report.HasSuspect();
  std::vector<JunitCase> cases = {
      {group, "the history as a whole", fails ? kFailure : kPassed, HistoryHeadline(report)}};
  for (const HistoryReport::Problem& problem : report.problems) {
    if (!problem.name.empty()) cases.push_back({group, problem.name, kError, problem.message});
  }
  for (const SeriesStep& step : report.history.steps) {
    const bool is_unconfirmed = step.status == SeriesStep::Status::kUnconfirmed;
    cases.push_back({group,
                     fmt::format("{} at {}", report.history.subjects[step.subject].name,
                                 report.history.revisions[step.revision].Name()),
                     step.is_open() || (is_unconfirmed && report.strict) ? kFailure
                     : is_unconfirmed                                    ? kSkipped
                                                                         : kPassed,
                     fmt::format("{}: {}", NameOf(step.status), report.history.Describe(step))});
  }
  return cases;
}

}  // namespace xla_dev::history

#include <algorithm>
#include <map>
#include <set>

#include "reports/gate/history/history_report.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

using history::Step;

std::string HistoryHeadline(const HistoryReport& report) {
  const history::History& history = report.history;
  std::string text;
  const Step* const worst = history.steps.empty() ? nullptr : &history.steps.front();
  if (worst != nullptr && worst->status <= Step::Status::kSuspect) {
    text = fmt::format("{} {} {}. ", Quote(history.subjects[worst->subject].name),
                       worst->status == Step::Status::kHolds ? "is" : "looks",
                       history.Describe(*worst));
  }
  std::map<Step::Status, size_t> counts;
  for (const Step& step : history.steps) ++counts[step.status];
  std::vector<std::string> parts;
  for (const auto& [status, count] : counts) {
    const bool hold = status == Step::Status::kHolds && count > 1;
    parts.push_back(fmt::format("{} {}", count, hold ? "hold" : NameOf(status)));
  }
  const history::Revision& newest = history.revisions.back();
  text +=
      fmt::format("{} in {} over {} up to {}, in {}{}{}.", parts.empty() ? "No step" : "Steps",
                  FormatCount(report.benchmarks, "benchmark"),
                  FormatCount(history.revisions.size(), newest.commit.empty() ? "run" : "commit"),
                  newest.Name(), newest.rank ? "git's order" : "the order of their dates",
                  parts.empty() ? "" : ": ", Join(parts, ", "));
  for (const HistoryReport::Problem& problem : report.problems) {
    if (problem.name.empty()) text += " " + problem.message;
  }
  const size_t untested = report.problems.size() -
                          std::ranges::count(report.problems, "", &HistoryReport::Problem::name);
  if (untested > 0)
    text += fmt::format(" {} failed or went missing.", FormatCount(untested, "benchmark"));
  return text;
}

std::vector<std::string> HistoryAdvice(const HistoryReport& report) {
  const history::History& history = report.history;
  std::vector<std::string> advice;
  const auto skips_commits = [&](const Step& step) {
    const std::optional<size_t> first = history.revisions[step.revision].rank;
    const std::optional<size_t> last = history.revisions[step.previous].rank;
    return step.status == Step::Status::kHolds && !step.is_gradual && first && last &&
           *first > *last + 1;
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
  if (!std::ranges::all_of(history.steps, &Step::is_confirmed)) {
    advice.emplace_back(
        "A suspect or unconfirmed step has too few commits on one side to be told from a stray "
        "value. More commits, or three runs of the commit that stands alone, would settle it.");
  }
  if (report.verdict() == Verdict::kFail) {
    advice.emplace_back(
        R"(If a step is intended, give --policy a rule such as {"match": "NAME", "accept": true, "commit": "HASH"}.)");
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
  for (const Step& step : report.history.steps) {
    if (step.status == Step::Status::kHolds && seen.insert(step.subject).second)
      readings.push_back(
          {report.history.subjects[step.subject].name, Quantity::kFactor, step.ratio});
  }
  return readings;
}

Sheet MakeSheet(const HistoryReport& report) {
  using Cell = Sheet::Cell;
  const history::History& history = report.history;
  Sheet sheet{{"name", "status", "commit", "message", "ratio", "previous_commit", "measured",
               "unit", "before", "after", "now", "hardware", "label"}};
  for (const HistoryReport::Problem& problem : report.problems)
    sheet.rows.push_back(
        {Cell::Text(problem.name), Cell::Text("untested"), {}, Cell::Text(problem.message)});
  for (const Step& step : history.steps) {
    const history::Subject& subject = history.subjects[step.subject];
    sheet.rows.push_back(
        {Cell::Text(subject.name), Cell::Text(NameOf(step.status)),
         Cell::Text(history.revisions[step.revision].commit), Cell::Text(step.note),
         Cell::Number(step.ratio), Cell::Text(history.revisions[step.previous].commit),
         Cell::Text(history.revisions[step.revision].date),
         Cell::Text(std::string(UnitName(subject.quantity))), Cell::Number(step.before),
         Cell::Number(step.after), Cell::Number(step.now), Cell::Text(step.hardware),
         Cell::Text(subject.label)});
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
  for (const Step& step : report.history.steps) {
    const bool is_open = step.status == Step::Status::kUnconfirmed;
    cases.push_back({group,
                     fmt::format("{} at {}", report.history.subjects[step.subject].name,
                                 report.history.revisions[step.revision].Name()),
                     step.status <= Step::Status::kSuspect || (is_open && report.strict) ? kFailure
                     : is_open                                                           ? kSkipped
                                                                                         : kPassed,
                     fmt::format("{}: {}", NameOf(step.status), report.history.Describe(step))});
  }
  return cases;
}

}  // namespace xla_dev::gate

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "reports/history/history.h"
#include "reports/model/context.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::history {
namespace {

std::string DayOf(const std::string& date) {
  return date.substr(0, std::string_view("2026-12-25").size());
}

std::string FormatLevel(const Subject& subject, double value) {
  return subject.quantity == Quantity::kNone ? fmt::format("{:.3g}", value)
                                             : FormatQuantity(subject.quantity, value);
}

// The date and the commit before stand only in the first row of each commit.
Document::Grid StepGrid(const History& history, std::span<const SeriesStep> steps) {
  const bool is_uniform = std::ranges::all_of(history.lines, [&](const Line& line) {
    return line.environment == history.lines.front().environment;
  });
  Document::Grid grid{.rows = {{"date", "last before it", "status", "benchmark", "label", "step",
                                "environment", "before", "after", "now", "in all"}},
                      .left_columns = 7,
                      .name_column = 3};
  const SeriesStep* above = nullptr;
  for (const SeriesStep& step : steps) {
    const Subject& subject = history.subjects[step.subject];
    const bool continues =
        above != nullptr && above->revision == step.revision && above->previous == step.previous;
    const std::string& date = history.revisions[step.revision].date;
    grid.rows.push_back(
        {continues ? "" : DayOf(date),
         continues || step.has_same_code ? "" : history.revisions[step.previous].Name(),
         NameOf(step.status), subject.name, subject.label, history.Describe(step),
         is_uniform && history.environment_changes.empty() ? "" : step.environment,
         FormatLevel(subject, step.before), FormatLevel(subject, step.after),
         FormatLevel(subject, step.now), step.total ? DescribeRatio(*step.total, subject) : ""});
    above = &step;
  }
  return grid;
}

Tone ToneOf(SeriesStep::Status status) {
  using enum SeriesStep::Status;
  return status == kHolds                               ? Tone::kBad
         : status == kSuspect || status == kUnconfirmed ? Tone::kDoubtful
         : status == kImproved                          ? Tone::kGood
                                                        : Tone::kUnknown;
}

// The dates, where they are in the revisions' order, and otherwise the revisions' numbers.
std::pair<ChartAxis, std::vector<double>> PlaceRevisions(const std::vector<Revision>& revisions) {
  std::vector<double> places;
  for (const Revision& revision : revisions) {
    if (const std::optional<double> seconds = ParseDate(revision.date)) places.push_back(*seconds);
  }
  const bool by_date = places.size() == revisions.size() && std::ranges::is_sorted(places) &&
                       (places.size() < 2 || places.front() < places.back() || !revisions[0].rank);
  if (by_date) return {{"date (UTC)", Quantity::kDate, ChartAxis::Spacing::kLinear}, places};
  places.clear();
  while (places.size() < revisions.size()) places.push_back(static_cast<double>(places.size() + 1));
  return {
      {"commits that were measured, oldest first", Quantity::kCount, ChartAxis::Spacing::kLinear},
      places};
}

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

void AddAdvice(const HistoryReport& report, Document& document) {
  const History& history = report.history;
  const auto skips_commits = [&](const SeriesStep& step) {
    const std::optional<size_t> first = history.revisions[step.revision].rank;
    const std::optional<size_t> last = history.revisions[step.previous].rank;
    return step.status == SeriesStep::Status::kHolds && !step.is_gradual && !step.has_same_code &&
           first && last && *first > *last + 1;
  };
  if (const auto step = std::ranges::find_if(history.steps, skips_commits);
      step != history.steps.end()) {
    document.AddParagraph(fmt::format(
        "The commits between {1} and {0} were not measured, so the step of {2} may be one of "
        "theirs. To find it, give your --build and --run to xla-dev bisect --commits {1}..{0}.",
        history.revisions[step->revision].Name(), history.revisions[step->previous].Name(),
        Quote(history.subjects[step->subject].name)));
  }
  if (std::ranges::any_of(history.steps, [](const SeriesStep& step) {
        return !step.is_confirmed() && step.note.empty();
      })) {
    document.AddParagraph(
        "A suspect or unconfirmed step has too few commits on one side to be told from a stray "
        "value. More commits, or three runs of the commit that stands alone, would settle it.");
  }
  if (std::ranges::any_of(history.steps, &SeriesStep::is_open)) {
    document.AddParagraph(
        "Once you have dealt with these steps, add --accept --policy policy.json. That file then "
        "lets them pass, and no later one.");
  }
}

}  // namespace

std::string DescribeRatio(double ratio, const Subject& subject) {
  const bool is_worse = ratio >= 1;
  const bool is_speed =
      subject.quantity == Quantity::kTime || IsRate(subject.quantity) || subject.is_suite;
  const char* const word = is_speed                               ? (is_worse ? "slower" : "faster")
                           : is_worse == subject.higher_is_better ? "lower"
                                                                  : "higher";
  const double factor = is_worse ? ratio : 1 / ratio;
  if (factor > 1e50) return word;  // From 0, or to it.
  if (factor < 1.005) return "the same";
  // The digits follow the rounded factor, so that no table has "2.00×" beside "2.0×".
  const int decimals = factor < 1.995 ? 2 : factor < 99.95 ? 1 : 0;
  return fmt::format("{:.{}f}× {}", factor, decimals, word);
}

std::string History::Describe(const SeriesStep& step) const {
  const Subject& subject = subjects[step.subject];
  constexpr double kRounding = 0.02;
  const double common =
      subject.LogCost(step.after) - subject.LogCost(step.before) - std::log(step.ratio);
  const std::string how = DescribeRatio(step.ratio, subject) +
                          (std::abs(common) > kRounding ? " against the suite" : "");
  const Revision& first = revisions[step.revision];
  if (step.has_same_code)
    return how + (first.date.empty() ? "" : " since " + DayOf(first.date)) + ", with the same code";
  return how + (step.is_gradual ? ", gradually, around " : " since ") + first.Name();
}

std::vector<Document::Block> MakeBlocks(const History& history) {
  Document document;
  const auto past = std::ranges::find_if_not(history.steps, &SeriesStep::is_open);
  document.AddTable(StepGrid(history, {history.steps.begin(), past}));
  constexpr ptrdiff_t kMostUnfolded = 10;
  Document::Grid settled = StepGrid(history, {past, history.steps.end()});
  settled.title = FormatCount(history.steps.end() - past, "step") + " to take no action on";
  settled.folded = history.steps.end() - past > kMostUnfolded;
  document.AddTable(std::move(settled));
  Causes notes;
  for (const SeriesStep& step : history.steps)
    notes.Add(history.subjects[step.subject].name, step.note);
  document.Add(notes.AsList("Details"));

  Document::List changes{"Changes of hardware or environment"};
  const auto name = [](const std::string& hardware) {
    return hardware.empty() ? "a machine that is not described" : hardware;
  };
  for (const EnvironmentChange& change : history.environment_changes) {
    changes.items.push_back(
        {history.revisions[change.revision].Name(),
         {fmt::format("from {} to {}. {}", name(change.from), name(change.to), change.effect)}});
  }
  document.Add(std::move(changes));
  return std::move(document.blocks);
}

std::vector<Chart> MakeCharts(const History& history) {
  const auto [x_axis, places] = PlaceRevisions(history.revisions);
  std::vector<Chart> by_subject;
  for (const Subject& subject : history.subjects) {
    const char* const title = subject.quantity == Quantity::kTime ? "time"
                              : subject.is_suite ? "cost over that of the first run"
                              : subject.quantity == Quantity::kFactor
                                  ? "cost of NEW over that of BASE"
                                  : "value";
    by_subject.push_back({"Trend, newest step first",
                          subject.name + (subject.label.empty() ? "" : " (" + subject.label + ")"),
                          "", Plot{x_axis, {title, subject.quantity}}});
  }
  for (const Line& line : history.lines) {
    Plot::Line& drawn =
        std::get<Plot>(by_subject[line.subject].picture).LineNamed(line.environment);
    for (size_t i = 0; i < line.values.size(); ++i)
      drawn.points.push_back({places[line.revisions[i]], line.values[i]});
  }
  std::vector<std::optional<double>> changes = LatestChanges(history);
  for (const SeriesStep& step : history.steps) {
    // The median of a series with a step says nothing.
    if (step.is_confirmed()) changes[step.subject].reset();
    Chart& chart = by_subject[step.subject];
    const std::string text = fmt::format("{} ({})", history.Describe(step), NameOf(step.status));
    std::get<Plot>(chart.picture)
        .marks.push_back({places[step.revision], ToneOf(step.status), text});
    chart.caption += text + ". ";
  }
  std::vector<Chart> charts;
  for (const size_t subject : history.RankSubjects()) {
    Chart& chart = by_subject[subject];
    if (const std::optional<double> change = changes[subject]; change && std::isfinite(*change)) {
      chart.caption += fmt::format("The latest is {} the median of those before it.",
                                   FormatQuantity(Quantity::kFactor, *change));
    }
    if (!std::get<Plot>(chart.picture).lines.empty()) charts.push_back(std::move(chart));
  }
  return charts;
}

Document MakeDocument(const HistoryReport& report) {
  Document document{"xla-dev history", report.verdict(), HistoryHeadline(report),
                    MakeBlocks(report.history)};
  Causes untested;
  for (const HistoryReport::Problem& problem : report.problems) {
    if (!problem.name.empty()) untested.Add(problem.name, problem.message);
  }
  document.Add(untested.AsList("Not tested, which --allow-missing excuses"));
  document.AddList("Warnings", report.warnings);
  AddAdvice(report, document);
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
         Cell::Text(history.revisions[step.revision].date), Cell::Text(UnitName(subject.quantity)),
         Cell::Number(step.before), Cell::Number(step.after), Cell::Number(step.now),
         Cell::Text(step.environment), Cell::Text(subject.label), Cell::Number(step.total)});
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

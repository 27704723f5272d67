#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "reports/history/history.h"
#include "reports/model/context.h"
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
  if (past != history.steps.begin())
    document.blocks.emplace_back(StepGrid(history, {history.steps.begin(), past}));
  if (past != history.steps.end()) {
    constexpr ptrdiff_t kMostUnfolded = 10;
    Document::Grid grid = StepGrid(history, {past, history.steps.end()});
    grid.title = FormatCount(history.steps.end() - past, "step") + " to take no action on";
    grid.folded = history.steps.end() - past > kMostUnfolded;
    document.blocks.emplace_back(std::move(grid));
  }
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

}  // namespace xla_dev::history

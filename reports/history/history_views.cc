#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "reports/history/history.h"
#include "reports/model/context.h"

namespace xla_dev::history {
namespace {

std::string FormatLevel(const Subject& subject, double value) {
  return subject.quantity == Quantity::kNone ? fmt::format("{:.3g}", value)
                                             : FormatQuantity(subject.quantity, value);
}

Document::Grid StepGrid(const History& history) {
  const bool one_hardware = history.hardware_changes.empty();
  Document::Grid grid{.rows = {{"status", "benchmark", "label", "step", "last before it",
                                "hardware", "before", "after", "now"}},
                      .left_columns = 6,
                      .name_column = 1};
  for (const Step& step : history.steps) {
    const Subject& subject = history.subjects[step.subject];
    grid.rows.push_back({NameOf(step.status), subject.name, subject.label, history.Describe(step),
                         step.is_gradual ? "" : history.revisions[step.previous].Name(),
                         one_hardware ? "" : step.hardware, FormatLevel(subject, step.before),
                         FormatLevel(subject, step.after), FormatLevel(subject, step.now)});
  }
  return grid;
}

Tone ToneOf(Step::Status status) {
  using enum Step::Status;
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

std::string DescribeRatio(double ratio, Quantity quantity, bool higher_is_better) {
  const bool is_worse = ratio >= 1;
  const bool is_speed = quantity == Quantity::kTime || IsRate(quantity);
  const char* const word = is_speed                       ? (is_worse ? "slower" : "faster")
                           : is_worse == higher_is_better ? "lower"
                                                          : "higher";
  const double factor = is_worse ? ratio : 1 / ratio;
  if (factor > 1e50) return word;  // From 0, or to it.
  // The digits follow the rounded factor, so that no table has "2.00×" beside "2.0×".
  const int decimals = factor < 1.995 ? 2 : factor < 99.95 ? 1 : 0;
  return fmt::format("{:.{}f}× {}", factor, decimals, word);
}

std::string History::Describe(const Step& step) const {
  const Subject& subject = subjects[step.subject];
  return fmt::format(
      "{}{} {}", DescribeRatio(step.ratio, subject.quantity, subject.higher_is_better),
      step.is_gradual ? ", gradually, around" : " since", revisions[step.revision].Name());
}

std::vector<Document::Block> MakeBlocks(const History& history) {
  Document document;
  if (!history.steps.empty()) document.blocks.emplace_back(StepGrid(history));
  Causes notes;
  for (const Step& step : history.steps) notes.Add(history.subjects[step.subject].name, step.note);
  document.Add(notes.AsList("Details"));

  Document::List changes{"Changes of hardware, which are not steps"};
  const auto name = [](const std::string& hardware) {
    return hardware.empty() ? "a machine that is not described" : hardware;
  };
  for (const HardwareChange& change : history.hardware_changes) {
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
                              : subject.quantity == Quantity::kFactor
                                  ? "cost of NEW over that of BASE"
                                  : "value";
    by_subject.push_back({"Trend, worst step first",
                          subject.name + (subject.label.empty() ? "" : " (" + subject.label + ")"),
                          "", Plot{x_axis, {title, subject.quantity}}});
  }
  for (const Line& line : history.lines) {
    Plot::Line& drawn = std::get<Plot>(by_subject[line.subject].picture).LineNamed(line.hardware);
    for (size_t i = 0; i < line.values.size(); ++i)
      drawn.points.push_back({places[line.revisions[i]], line.values[i]});
  }
  std::vector<std::optional<double>> changes = LatestChanges(history);
  for (const Step& step : history.steps) {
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

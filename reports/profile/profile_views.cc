#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "reports/model/lists.h"
#include "reports/profile/profile_report.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::profile {
namespace {

std::string ShareOfRun(const ProfileReport& report, double seconds) {
  return fmt::format("{:.0f}%", report.time.wall > 0 ? 100 * seconds / report.time.wall : 0);
}

std::string FormatSize(double bytes) { return FormatQuantity(Quantity::kBytes, bytes); }

std::string ProfileHeadline(const ProfileReport& report) {
  const std::string run = fmt::format("{}: {}{}.", report.subject, FormatSeconds(report.time.wall),
                                      report.ending.empty() ? "" : ", until it " + report.ending);
  if (!report.out_of_memory.empty()) return run + " It ran out of memory.";
  if (!report.findings.empty()) {
    return fmt::format("{} Curing the largest loss would save {}.", run,
                       FormatSeconds(report.findings.front().seconds));
  }
  if (!report.context.complete) return run + " No loss was found in the part that ran.";
  return run + (report.gaps.empty()
                    ? " There is nothing worth changing."
                    : " No loss was found, but some causes could not be looked for.");
}

Document::Grid DivisionTable(const ProfileReport& report) {
  Document::Grid grid{.rows = {{""}, {"time"}, {"share"}}};
  for (const auto& [name, seconds] : report.time.Parts()) {
    const bool is_minor = name == std::string("recording") || name == std::string("unaccounted");
    if (is_minor && seconds < 0.02 * report.time.wall) continue;
    grid.rows[0].push_back(name);
    grid.rows[1].push_back(seconds > 0 ? FormatSeconds(seconds) : "0");
    grid.rows[2].push_back(ShareOfRun(report, seconds));
  }
  return grid;
}

Document::Grid OperationsTable(const ProfileReport& report, size_t most) {
  Document::Grid grid{
      .rows = {{"line", "operation", "result", "program", "time", "runs", "arithmetic", "memory"}},
      .left_columns = 4,
      .name_column = 1,
      .title = "Heaviest operations"};
  const bool is_brief = most <= 5;
  for (const OperationTotal& one : report.operations | std::views::take(most)) {
    const auto rate = [&](double amount, auto format) {
      return amount > 0 && one.seconds > 0 && !is_brief ? format(amount / one.seconds) : "";
    };
    grid.rows.push_back({one.source.Short(), is_brief && !one.kind.empty() ? one.kind : one.name,
                         one.shape, one.program, FormatSeconds(one.seconds),
                         is_brief ? "" : fmt::format("{:.0f}", one.count),
                         rate(one.flops, FormatFlopRate), rate(one.bytes, FormatByteRate)});
  }
  return grid;
}

Document::Grid ArraysTable(const ProfileReport& report) {
  constexpr size_t kMostShown = 8;
  Document::Grid grid{
      .rows = {{"line", "array", "held by", "size"}},
      .left_columns = 3,
      .title = "Largest arrays at the peak of memory, " + FormatSize(report.peak_memory),
      .only_on_pages = report.out_of_memory.empty()};
  for (const LiveArray& array : report.arrays | std::views::take(kMostShown)) {
    grid.rows.push_back({array.source.Short(),
                         (array.count > 1 ? fmt::format("{} × ", array.count) : "") + array.shape,
                         array.program.empty() ? "the script" : array.program,
                         FormatSize(array.bytes)});
  }
  return grid;
}

Chart DivisionChart(const ProfileReport& report) {
  Strips strips{.x = {"wall time", Quantity::kTime}};
  for (const auto& [name, seconds] : report.time.Parts()) {
    strips.rows.push_back(
        {name,
         FormatSeconds(seconds),
         {{Strips::Mark::Shape::kBar, 0, seconds * kSecond, FormatSeconds(seconds)}}});
  }
  return {"Time", "How the wall time divides",
          "Time counts as the device's whenever the device has work, even if the host is busy too.",
          strips};
}

Chart StepsChart(const ProfileReport& report) {
  Strips strips{.x = {"time", Quantity::kTime}};
  std::set<std::string> heaviest;
  for (const OperationTotal& one : report.operations | std::views::take(5))
    heaviest.insert(one.name);
  for (const auto& lane : GroupBy(report.timeline, [](const Moment& one) { return one.lane; })) {
    Strips::Row& row = strips.rows.emplace_back(Strips::Row{lane.front()->lane});
    for (const Moment* one : lane) {
      row.marks.push_back({Strips::Mark::Shape::kBar, one->start * kSecond, one->end * kSecond,
                           one->name + ", " + FormatSeconds(one->end - one->start),
                           heaviest.contains(one->name) ? one->name : "others"});
    }
  }
  return {"Time", "A few steps", "These ran under JAX's profiler, which slows short operations.",
          strips};
}

std::optional<Chart> RooflineChart(const ProfileReport& report) {
  using enum ChartAxis::Spacing;
  Plot plot{.x = {"arithmetic operations over bytes", Quantity::kFactor, kLogarithmic},
            .y = {"arithmetic", Quantity::kFlopRate, kLogarithmic}};
  Plot::Line points{.name = "operations", .joined = false};
  for (const OperationTotal& one : report.operations | std::views::take(30)) {
    if (!(one.flops > 0 && one.bytes > 0 && one.seconds > 0)) continue;
    constexpr size_t kMostNamed = 5;
    points.points.push_back(
        {.x = one.flops / one.bytes,
         .y = one.flops / one.seconds,
         .name = points.points.size() < kMostNamed ? one.kind + " " + one.source.Short() : ""});
  }
  if (points.points.empty()) return std::nullopt;
  plot.lines.push_back(points);
  if (report.peak_flops > 0 && report.peak_bytes > 0) {
    const double ridge = report.peak_flops / report.peak_bytes;
    const auto [least, most] = std::ranges::minmax(points.points, {}, &Plot::Point::x);
    const double left = std::min(least.x, ridge) / 2;
    plot.lines.push_back({"what the device can do",
                          {{left, left * report.peak_bytes},
                           {ridge, report.peak_flops},
                           {2 * std::max(most.x, ridge), report.peak_flops}}});
  }
  return Chart{"Operations", "The operations against the roofline",
               "Data that stays in a cache can put an operation above the line.", plot};
}

// The time in which a rank did not wait for another. Starting and compiling are left out.
double OwnWork(const ProfileReport& report) {
  return report.time.host + report.time.device - report.time.collectives;
}

}  // namespace

Document MakeDocument(const ProfileReport& report) {
  Document document{.title = "xla-dev profile", .headline = ProfileHeadline(report)};
  document.AddTable(DivisionTable(report));
  document.AddParagraph(report.out_of_memory);
  if (!report.out_of_memory.empty()) document.AddTable(ArraysTable(report));
  Document::List losses{.title = "Losses, largest first"};
  for (const Loss& loss : report.findings) {
    losses.items.push_back(
        {NameOf(loss.cause),
         {fmt::format("{} ({}){}{}", FormatSeconds(loss.seconds), ShareOfRun(report, loss.seconds),
                      loss.source.file.empty() ? "" : " at ", loss.source.Short()),
          loss.evidence, "→ " + loss.advice}});
  }
  document.Add(losses);
  Document::Grid programs{.rows = {{"program", "calls", "time"}}, .title = "Heaviest programs"};
  programs.only_on_pages = !report.findings.empty();
  for (const ProgramTotal& one : report.programs | std::views::take(3)) {
    programs.rows.push_back(
        {one.name, fmt::format("{:.0f}", one.calls), FormatSeconds(one.seconds)});
  }
  document.AddTable(programs);
  if (report.findings.size() < 3) document.AddTable(OperationsTable(report, 5));
  Document::Grid more = OperationsTable(report, 30);
  more.title = "Operations, with their rates";
  more.only_on_pages = true;
  document.AddTable(more);
  if (report.out_of_memory.empty()) document.AddTable(ArraysTable(report));
  Document::List gaps{.title = "Not looked for"};
  for (const auto& alike : GroupBy(report.gaps, [](const Gap& gap) { return gap.reason; })) {
    std::vector<std::string> names;
    for (const Gap* gap : alike) names.emplace_back(NameOf(gap->cause));
    gaps.items.push_back({Join(names, ", "), {alike.front()->reason}});
  }
  document.Add(gaps);
  document.AddList("Saved for xla-dev run and bench --program", report.saved);
  document.AddList("Warnings", report.warnings);
  return document;
}

std::vector<Chart> MakeCharts(const ProfileReport& report) {
  std::vector<Chart> charts = {DivisionChart(report)};
  if (!report.timeline.empty()) charts.push_back(StepsChart(report));
  if (const std::optional<Chart> roofline = RooflineChart(report)) charts.push_back(*roofline);
  return charts;
}

std::vector<Reading> MakeReadings(const ProfileReport& report) {
  std::vector<Reading> readings = {{"wall", Quantity::kTime, report.time.wall * kSecond}};
  for (const auto& [name, seconds] : report.time.Parts())
    readings.push_back({name, Quantity::kTime, seconds * kSecond});
  for (const auto& alike : GroupBy(report.findings, [](const Loss& loss) { return loss.cause; })) {
    Reading& reading = readings.emplace_back(
        Reading{std::string("loss/") + NameOf(alike.front()->cause), Quantity::kTime});
    for (const Loss* loss : alike) reading.value += loss->seconds * kSecond;
  }
  readings.push_back({"peak_memory", Quantity::kBytes, report.peak_memory});
  return readings;
}

Sheet MakeSheet(const ProfileReport& report) {
  using Cell = Sheet::Cell;
  Sheet sheet{{"row", "name", "seconds", "file", "line", "program", "evidence", "advice"}};
  const auto add = [&](const char* row, const std::string& name, double seconds,
                       const SourceLine& source) {
    sheet.rows.push_back({Cell::Text(row), Cell::Text(name), Cell::Number(seconds),
                          Cell::Text(source.file),
                          source.file.empty() ? Cell() : Cell{std::to_string(source.line)}});
    return &sheet.rows.back();
  };
  for (const auto& [name, seconds] : report.time.Parts()) add("time", name, seconds, {});
  for (const Loss& loss : report.findings) {
    std::vector<Cell>* const row = add("finding", NameOf(loss.cause), loss.seconds, loss.source);
    row->insert(row->end(), {Cell(), Cell::Text(loss.evidence), Cell::Text(loss.advice)});
  }
  for (const OperationTotal& one : report.operations)
    add("operation", one.name, one.seconds, one.source)->push_back(Cell::Text(one.program));
  return sheet;
}

std::vector<JunitCase> MakeJunitCases(const ProfileReport& report) {
  std::vector<JunitCase> cases;
  for (int number = 0; number <= static_cast<int>(kLastCause); ++number) {
    const auto cause = static_cast<LossCause>(number);
    JunitCase& one =
        cases.emplace_back(JunitCase{"xla-dev.profile", NameOf(cause), JunitCase::Result::kPassed});
    if (const auto loss = std::ranges::find(report.findings, cause, &Loss::cause);
        loss != report.findings.end()) {
      one.result = JunitCase::Result::kFailure;
      one.message = fmt::format("{} at {}. {} {}", FormatSeconds(loss->seconds),
                                loss->source.Short(), loss->evidence, loss->advice);
    } else if (const auto gap = std::ranges::find(report.gaps, cause, &Gap::cause);
               gap != report.gaps.end()) {
      one.result = JunitCase::Result::kSkipped;
      one.message = gap->reason;
    }
  }
  return cases;
}

std::optional<Document> DescribeTogether(std::span<const ProfileReport* const> reports) {
  std::set<std::optional<int>> numbers;
  for (const ProfileReport* report : reports) numbers.insert(report->rank);
  if (reports.size() < 2 || numbers.size() < reports.size() || numbers.contains(std::nullopt))
    return std::nullopt;
  std::vector<const ProfileReport*> ranks(reports.begin(), reports.end());
  std::ranges::sort(ranks, std::greater(), [](const ProfileReport* one) { return OwnWork(*one); });
  Document::Grid grid{
      .rows = {{"rank", "host", "own work", "of it on the host", "in collectives", "largest loss"}},
      .left_columns = 2};
  std::vector<double> others;
  for (const ProfileReport* one : ranks) {
    if (one != ranks.front()) others.push_back(OwnWork(*one));
    if (grid.rows.size() > 16) continue;
    grid.rows.push_back({std::to_string(one->rank.value_or(0)), one->context.host_name,
                         FormatSeconds(OwnWork(*one)), FormatSeconds(one->time.host),
                         FormatSeconds(one->time.collectives),
                         one->findings.empty()
                             ? ""
                             : fmt::format("{} at {}", NameOf(one->findings[0].cause),
                                           one->findings[0].source.Short())});
  }
  const ProfileReport& slowest = *ranks.front();
  const double lead = OwnWork(slowest) - Median(others);
  constexpr double kLeastLead = 0.15;
  if (slowest.ranks > std::ssize(ranks))
    grid.caption = fmt::format(
        "Only {} of the {} ranks have a report here, and the slowest may be among the others.",
        ranks.size(), slowest.ranks);
  return Document{
      .title = "Ranks",
      .headline =
          lead > kLeastLead * OwnWork(slowest)
              ? fmt::format("The others wait for rank {}, on {}. Its own work takes {} longer "
                            "than theirs typically does.",
                            slowest.rank.value_or(0), slowest.context.host_name,
                            FormatSeconds(lead))
              : fmt::format("None of the {} ranks clearly holds the others up.", ranks.size()),
      .blocks = {grid}};
}

}  // namespace xla_dev::profile

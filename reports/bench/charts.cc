#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "reports/bench/report.h"
#include "reports/formats/chrome_trace.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

using Spacing = ChartAxis::Spacing;
using MarkShape = Strips::Mark::Shape;

// The chart of that title, which is added if there is none.
template <typename Picture>
Picture& PictureIn(std::vector<Chart>& charts, Chart wanted) {
  auto found = std::ranges::find(charts, wanted.title, &Chart::title);
  if (found == charts.end()) found = charts.insert(found, std::move(wanted));
  return std::get<Picture>(found->picture);
}

// What the entry's name says of the axes that are not `left_out`.
std::vector<std::string> OtherAxes(const Entry& entry,
                                   std::initializer_list<std::string_view> left_out) {
  std::vector<std::string> parts;
  for (const std::string& part : Split(entry.ShortName(), '/')) {
    const std::string_view axis = Trim(part).substr(0, Trim(part).find(':'));
    if (std::ranges::count(left_out, axis) == 0) parts.emplace_back(Trim(part));
  }
  return parts;
}

std::string Topic(const Report& report, const Entry& entry) {
  return entry.Topic() + OnDevice(report, entry.device);
}

void AddBandwidth(const Report& report, const Entry& entry, std::vector<Chart>& charts) {
  const std::optional<double> bytes = FactNumber(entry.params, "bytes");
  const std::optional<double> rate = entry.Rate("bytes_per_second");
  if (!bytes || !rate) return;
  const std::string direction = FactText(entry.params, "direction");
  std::vector<std::string> title = {entry.Topic(),
                                    direction == "h2d"   ? "upload"
                                    : direction == "d2h" ? "download"
                                                         : direction,
                                    FactText(entry.params, "memory")};
  std::erase(title, "");
  std::vector<std::string> line =
      OtherAxes(entry, {"bytes", "direction", "memory", "device", kRuntimeParam});
  for (const char* usual : {"shape:array", "alignment:64", "order:rows", "arrays:1"})
    std::erase(line, usual);
  const Plot axes{{"size", Quantity::kBytes, Spacing::kLogarithmic},
                  {"bandwidth", Quantity::kByteRate}};
  PictureIn<Plot>(charts,
                  {"Bandwidth against size", Join(title, ", ") + OnDevice(report, entry.device), "",
                   axes, Topic(report, entry)})
      .LineNamed(Join(line, " "))
      .points.push_back({*bytes, *rate});
}

// Such a case is charted by throughput, since its latency rises with the steps in flight too.
bool IsStepPipeline(const Entry& entry) {
  return entry.scenario == "streams" && entry.engine() != EngineKind::kRuntime;
}

void AddStepsInFlight(const Report& report, const Entry& entry, std::vector<Chart>& charts) {
  const std::optional<double> ratio = entry.Summary("ratio");
  if (!IsStepPipeline(entry) || !ratio) return;
  const Ratio gain{*ratio, entry.Summary("low").value_or(*ratio),
                   entry.Summary("high").value_or(*ratio)};
  PictureIn<Strips>(charts, {"Streams", "Gain of steps in flight in " + Topic(report, entry),
                             "Past the line at 1×, keeping several steps in flight is faster. The "
                             "whiskers are 95% intervals.",
                             Strips{{"throughput over that of one step at a time",
                                     Quantity::kFactor, Spacing::kFromZero, 1}},
                             Topic(report, entry)})
      .rows.push_back({Join(OtherAxes(entry, {kRuntimeParam}), " / "),
                       FormatNumber(*ratio) + "×",
                       {{MarkShape::kWhisker, gain.low, gain.high, FormatTimes(gain)},
                        {MarkShape::kDot, *ratio, 0, FormatTimes(gain)}}});
}

void AddLatency(const Report& report, const Entry& entry, std::vector<Chart>& charts) {
  const auto [median, p90, p99, most] =
      std::array{entry.Summary("p50_ns"), entry.Summary("p90_ns"), entry.Summary("p99_ns"),
                 entry.Summary("max_ns")};
  if (!median || !p90 || !p99 || !most || IsStepPipeline(entry)) return;
  const auto hint = [](const char* name, double time) {
    return fmt::format("{} {}", name, FormatDuration(time));
  };
  const std::optional<double> least = entry.Summary("min_ns");
  const std::optional<double> p10 = entry.Summary("p10_ns");
  const double time = entry.Summary("time_ns").value_or(*median);
  Strips::Row row{entry.ShortName(),
                  FormatDuration(time),
                  {{MarkShape::kWhisker, least.value_or(*median), *most,
                    (least ? hint("min", *least) + ", " : "") + hint("max", *most)},
                   {MarkShape::kBar, p10.value_or(*median), *p90,
                    (p10 ? hint("p10", *p10) + ", " : "") + hint("p90", *p90)},
                   {MarkShape::kDot, time, 0, hint("time", time) + ", " + hint("p50", *median)}}};
  if (entry.Summary("samples") >= kFewestSamplesForP99) {
    row.marks.push_back({MarkShape::kTick, *p99, 0, hint("p99", *p99)});
  }
  PictureIn<Strips>(
      charts,
      {"Latency distributions", "Latency in " + entry.Topic(),
       "The dot and the figure are the time for each operation, as the findings give it. Of single "
       "latencies, the bar is p10 to p90, the tick is p99, and the line reaches the extremes.",
       Strips{{"time of one operation", Quantity::kTime, Spacing::kLogarithmic}},
       Topic(report, entry)})
      .rows.push_back(std::move(row));
}

// For a Google Benchmark program, which times no single operations.
void AddRepetitions(const Entry& entry, std::vector<Chart>& charts) {
  const std::optional<double> time = entry.Typical("real_time");
  if (!time || !entry.scenario.empty()) return;
  Strips::Row row{entry.name, FormatDuration(*time)};
  for (const Row& repetition : entry.rows) {
    const auto one = repetition.figures.find("real_time");
    if (one == repetition.figures.end() || row.marks.size() == 30) continue;
    row.marks.push_back({MarkShape::kDot, one->second, 0, FormatDuration(one->second)});
  }
  PictureIn<Strips>(charts, {"Times", "Time of one iteration", "Each dot is a repetition.",
                             Strips{{"time", Quantity::kTime, Spacing::kLogarithmic}}})
      .rows.push_back(std::move(row));
}

void AddSpeedUp(const Report& report, const Entry& entry, std::vector<Chart>& charts) {
  const std::optional<double> ratio = entry.Summary("ratio");
  const std::optional<double> upload = FactNumber(entry.params, "upload");
  if (entry.Topic() != "streams" || !ratio || !upload) return;
  const bool follows = FactNumber(entry.params, "download") == upload;
  const Plot axes{{"upload of one chunk", Quantity::kBytes, Spacing::kLogarithmic},
                  {"throughput over one stream's", Quantity::kFactor, Spacing::kFromZero, 1}};
  PictureIn<Plot>(
      charts, {"Streams", "Speed-up of several streams" + OnDevice(report, entry.device),
               "Above the line at 1×, several streams pay. The whiskers are 95% intervals.", axes,
               Topic(report, entry)})
      .LineNamed(
          Join(OtherAxes(entry, {"mode", "upload", follows ? "download" : "", "device"}), " "))
      .points.push_back({*upload, *ratio, entry.Summary("low"), entry.Summary("high")});
}

void AddTimeline(const Report& report, const Timeline& timeline, std::vector<Chart>& charts) {
  const auto entry = std::ranges::find(report.entries, timeline.name, &Entry::name);
  if (entry == report.entries.end()) return;
  auto& strips = PictureIn<Strips>(
      charts, {"Streams", "Timeline: " + Join(OtherAxes(*entry, {"mode"}), " / "),
               "The first chunks of a turn in each mode, traced apart from the measurement. Where "
               "the bars of multi overlap, its streams worked at the same time.",
               Strips{{"time", Quantity::kTime}}, Topic(report, *entry)});
  const std::map<int, std::string> names = NameStreams(timeline);
  std::map<int, Strips::Row> rows;
  for (const Timeline::Span& span : timeline.spans) {
    const auto [start, end] = std::pair<double, double>(span.start, span.end);
    Strips::Row& row = rows[span.stream];
    row.name = FactText(entry->params, "mode") + ", " + names.at(span.stream);
    row.marks.push_back({MarkShape::kBar, start, end,
                         fmt::format("{}: {}", span.kind, FormatDuration(end - start)), span.kind});
  }
  for (auto& row : rows) strips.rows.push_back(std::move(row.second));
}

void AddRecovery(const Report& report, const Entry& entry, std::vector<Chart>& charts) {
  std::optional<double> outage = entry.Summary("time_ns");
  if (!outage) outage = entry.Summary("p50_ns");
  if (entry.Topic() != "recovery" || !outage) return;
  const double noticed = entry.Typical("detect_ns").value_or(0);
  Strips::Row row{entry.ShortName(), FormatDuration(*outage)};
  if (noticed > 0) {
    row.marks.push_back({MarkShape::kBar, 0, std::min(noticed, *outage),
                         "noticed after " + FormatDuration(noticed), "until it is noticed"});
  }
  row.marks.push_back({MarkShape::kBar, std::min(noticed, *outage), *outage,
                       "a verified result after " + FormatDuration(*outage),
                       "until a verified result"});
  // A new process takes a thousand times as long as a new stream.
  const bool restarts = FactText(entry.params, "fault") == "sticky";
  PictureIn<Strips>(charts,
                    {"Recovery", restarts ? "After a dead context" : "After a failed stream",
                     restarts ? "" : "Without a fault, it is one chunk's ordinary latency.",
                     Strips{{"time since the fault", Quantity::kTime}}, Topic(report, entry)})
      .rows.push_back(std::move(row));
}

}  // namespace

std::vector<Chart> MakeCharts(const Report& report) {
  std::vector<Chart> charts;
  for (const auto& entry : report.entries) AddSpeedUp(report, entry, charts);
  for (const auto& entry : report.entries) AddStepsInFlight(report, entry, charts);
  for (const Timeline& timeline : report.timelines) AddTimeline(report, timeline, charts);
  for (const auto& entry : report.entries) AddRecovery(report, entry, charts);
  for (const auto& entry : report.entries) AddBandwidth(report, entry, charts);
  for (const auto& entry : report.entries) AddLatency(report, entry, charts);
  for (const auto& entry : report.entries) AddRepetitions(entry, charts);
  // Against a single size, a plot says no more than its table.
  std::erase_if(charts, [](const Chart& chart) {
    const auto* const plot = std::get_if<Plot>(&chart.picture);
    return plot != nullptr && std::ranges::all_of(plot->lines, [](const Plot::Line& line) {
             return line.points.size() < 2;
           });
  });
  return charts;
}

}  // namespace xla_dev::bench

#include <array>

#include <fmt/format.h>

#include "reports/check/check_report.h"
#include "reports/formats/exports.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {

std::vector<Chart> MakeCharts(const CheckReport& report) {
  struct Gauge {
    const char* title;
    Quantity quantity;
    std::optional<double> (*read)(const BurnInPoint&);
  };
  const auto gauges = std::to_array<Gauge>({
      {"Throughput", Quantity::kFlopRate,
       [](const BurnInPoint& point) { return std::optional(point.flops_per_second); }},
      {"Temperature", Quantity::kCelsius, [](const BurnInPoint& point) { return point.celsius; }},
      {"Power", Quantity::kWatts, [](const BurnInPoint& point) { return point.watts; }},
      {"Clock", Quantity::kMegahertz, [](const BurnInPoint& point) { return point.megahertz; }},
  });
  std::vector<Chart> charts;
  for (const Gauge& gauge : gauges) {
    Plot plot{{"time since it began", Quantity::kTime}, {Lowercase(gauge.title), gauge.quantity}};
    for (const BurnInPoint& point : report.burn_in) {
      const std::optional<double> value = gauge.read(point);
      if (!value) continue;
      plot.LineNamed(report.Subject({.device = point.device}))
          .points.push_back({1e9 * point.seconds, *value});
    }
    if (!plot.lines.empty()) charts.push_back({"Burn-in", gauge.title, "", std::move(plot)});
  }
  return charts;
}

std::vector<Reading> MakeReadings(const CheckReport& report) {
  std::vector<Reading> readings;
  for (const CheckResult& check : report.checks) {
    if (!check.value) continue;
    readings.push_back(
        {report.Subject(check) + " " + check.name(), check.kind().quantity, *check.value});
  }
  return readings;
}

Sheet MakeSheet(const CheckReport& report) {
  using Cell = Sheet::Cell;
  Sheet sheet{{"host", "device", "uuid", "name", "status", "fails", "applies", "waived", "value",
               "expected", "unit", "source", "message", "cause", "next_step", "unsettled"}};
  const Cell host = Cell::Text(report.context.host_name);
  if (!report.context.complete) {
    sheet.rows.push_back({host,
                          {},
                          {},
                          Cell::Text("complete"),
                          Cell::Text("fail"),
                          Cell::Flag(true),
                          Cell::Flag(true),
                          Cell::Flag(false),
                          {},
                          {},
                          {},
                          {},
                          Cell::Text("the check was interrupted")});
  }
  for (const CheckResult& check : report.checks) {
    const CheckedDevice* const device = report.DeviceOf(check);
    sheet.rows.push_back(
        {host, Cell::Number(check.device), Cell::Text(device != nullptr ? device->uuid : ""),
         Cell::Text(check.name()), Cell::Text(NameOf(check.status)),
         Cell::Flag(check.Fails(report.strict)), Cell::Flag(check.applies),
         Cell::Flag(check.waived), Cell::Number(check.value), Cell::Number(check.expected),
         Cell::Text(std::string(UnitName(check.kind().quantity))), Cell::Text(check.source),
         Cell::Text(check.message), Cell::Text(check.advice.cause),
         Cell::Text(check.advice.next_step), Cell::Flag(check.Unsettled())});
  }
  return sheet;
}

std::string RenderPrometheus(const CheckReport& report, const std::string& /*run*/) {
  const std::string node =
      fmt::format(R"(node="{}",platform="{}")", LabelValue(report.context.host_name),
                  LabelValue(report.context.platform));
  const auto labels = [&](const CheckResult& check) {
    const CheckedDevice* const device = report.DeviceOf(check);
    return fmt::format(R"({},check="{}",device="{}",uuid="{}")", node, check.name(),
                       check.device ? std::to_string(*check.device) : "",
                       device == nullptr ? "" : LabelValue(device->uuid));
  };
  // Ranks on one node each write a file, and the collector refuses a series that appears twice.
  const std::string rank = FactText(report.context.settings, "rank");
  const std::string own = rank.empty() ? "" : fmt::format(R"(,rank="{}")", LabelValue(rank));

  std::string text;
  const auto add = [&](std::string_view name, const std::string& series, double value) {
    text += fmt::format("xla_dev_check_{}{{{}{}}} {}\n", name, series, own, value);
  };
  text += GaugeHeader("check_passed", "1 if the last check of the node passed.");
  add("passed", node, report.verdict() == Verdict::kPass ? 1 : 0);
  text += GaugeHeader("check_level", "The level of the last check.");
  add("level", node, report.level);
  text += GaugeHeader("check_timestamp_seconds", "When it ended.");
  add("timestamp_seconds", node, report.context.finished);
  text += GaugeHeader("check_status",
                      "0 pass, 1 skip, 2 warn, 3 fail. A check that does not apply is left out.");
  for (const CheckResult& check : report.checks) {
    if (check.applies) add("status", labels(check), static_cast<int>(check.status));
  }
  for (const auto& [name, member] :
       {std::pair{"value", &CheckResult::value}, {"expected", &CheckResult::expected}}) {
    text += GaugeHeader(fmt::format("check_{}", name), "In the unit that the label names.");
    for (const CheckResult& check : report.checks) {
      if (!(check.*member)) continue;
      const auto [unit, value] = InBaseUnit(check.kind().quantity, *(check.*member));
      add(name, fmt::format(R"({},unit="{}")", labels(check), unit), value);
    }
  }
  return text;
}

}  // namespace xla_dev::check

#include <array>

#include "reports/check/check_report.h"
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

}  // namespace xla_dev::check

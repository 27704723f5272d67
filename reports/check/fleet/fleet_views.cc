#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "reports/check/fleet/fleet_report.h"

namespace xla_dev::check {
namespace {

Chart SpreadChart(const FleetReport& report, const GroupFigures& group, const Spread& spread) {
  const std::string figure(spread.kind->name);
  Plot plot{{"devices, from the lowest figure to the highest", Quantity::kShare},
            {figure, spread.kind->quantity, ChartAxis::Spacing::kLinear, spread.median},
            {{.name = "devices"}}};
  const std::vector<double>& quantiles = spread.quantiles;
  const auto last = static_cast<double>(std::max<size_t>(quantiles.size(), 2) - 1);
  for (size_t i = 0; i < quantiles.size(); ++i) {
    plot.lines[0].points.push_back({static_cast<double>(i) / last, quantiles[i]});
  }

  // They come worst first, so each one's rank is known.
  Plot::Line outliers{.name = "outliers", .joined = false, .tone = Tone::kBad};
  const auto places = static_cast<double>(std::max<size_t>(spread.cards, 2) - 1);
  for (const FleetFinding& finding : report.findings) {
    if (finding.kind != FleetFinding::Kind::kOutlier || finding.name != figure ||
        finding.group != group.Label()) {
      continue;
    }
    const double rank = static_cast<double>(outliers.points.size()) / places;
    outliers.points.push_back({.x = finding.value < spread.median ? rank : 1 - rank,
                               .y = finding.value,
                               .name = finding.Subject()});
  }
  if (!outliers.points.empty()) plot.lines.push_back(std::move(outliers));
  return {"Spread of " + group.Label(), fmt::format("{} of {}", figure, group.Label()),
          fmt::format("{} devices. The level line is their median.", spread.cards), plot};
}

}  // namespace

std::vector<Chart> MakeCharts(const FleetReport& report) {
  std::vector<Chart> charts;
  for (const GroupFigures& group : report.groups) {
    const auto first = std::ssize(charts);
    for (const Spread& spread : group.spreads) charts.push_back(SpreadChart(report, group, spread));
    std::stable_partition(charts.begin() + first, charts.end(), [](const Chart& chart) {
      return std::get<Plot>(chart.picture).lines.size() > 1;
    });
  }
  return charts;
}

std::vector<Reading> MakeReadings(const FleetReport& report) {
  std::vector<Reading> readings = {
      {"hosts", Quantity::kCount, static_cast<double>(report.hosts.size())},
      {"bad hosts", Quantity::kCount, static_cast<double>(report.DrainReasons().size())}};
  for (const GroupFigures& group : report.groups) {
    for (const Spread& spread : group.spreads) {
      readings.push_back({fmt::format("median {} of {}", spread.kind->name, group.Label()),
                          spread.kind->quantity, spread.median});
    }
  }
  return readings;
}

Sheet MakeSheet(const FleetReport& report) {
  using Cell = Sheet::Cell;
  constexpr auto kKinds = std::to_array({"failure", "outlier", "oddity", "missing", "unsettled"});
  Sheet sheet{{"host", "finding", "message", "device", "uuid", "pci_address", "name", "value",
               "fleet_median", "unit", "serial", "next_step", "drain_reason"}};
  const std::map<std::string, std::string> reasons = report.DrainReasons();
  for (const FleetFinding& one : report.findings) {
    const FleetFinding::Card card = one.card.value_or(FleetFinding::Card());
    std::vector<Cell>& row = sheet.rows.emplace_back(
        std::vector{Cell::Text(one.host), Cell::Text(kKinds.at(static_cast<size_t>(one.kind))),
                    Cell::Text(one.message), one.card ? Cell::Number(card.ordinal) : Cell(),
                    Cell::Text(card.uuid), Cell::Text(card.pci_address), Cell::Text(one.name)});
    if (one.kind == FleetFinding::Kind::kOutlier) {
      row.insert(row.end(), {Cell::Number(one.value), Cell::Number(one.median),
                             Cell::Text(std::string(UnitName(FindCheckKind(one.name)->quantity)))});
    }
    row.resize(sheet.columns.size() - 3);
    row.insert(row.end(), {Cell::Text(card.serial), Cell::Text(one.advice.next_step),
                           Cell::Text(reasons.contains(one.host) ? reasons.at(one.host) : "")});
  }
  for (const Unreadable& one : report.unreadable) {
    sheet.rows.push_back({{}, Cell::Text("unreadable"), Cell::Text(one.path + ": " + one.cause)});
  }
  const std::set<std::string> unhealthy = report.Unhealthy();
  for (const std::string& host : report.hosts) {
    if (!unhealthy.contains(host)) sheet.rows.push_back({Cell::Text(host), Cell::Text("none")});
  }
  return sheet;
}

}  // namespace xla_dev::check

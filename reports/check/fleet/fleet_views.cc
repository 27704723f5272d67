#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "reports/check/fleet/fleet_report.h"

namespace xla_dev::check {
namespace {

constexpr int kWholeNode = -1;

struct MapRow {
  std::string name;
  std::set<int> devices;
  std::vector<const FleetFinding*> findings;
};

// The bad hosts come first. In a large fleet, sound hosts with the same devices share a row.
std::vector<MapRow> MapRows(const FleetReport& report) {
  constexpr size_t kMostSoundRows = 128;
  std::map<std::string, MapRow> bad;
  for (const FleetFinding& finding : report.findings) {
    MapRow& row = bad.try_emplace(finding.host, MapRow{finding.host}).first->second;
    row.findings.push_back(&finding);
    if (finding.card) row.devices.insert(finding.card->ordinal);
  }
  std::vector<MapRow> sound;
  std::map<std::set<int>, int> alike;
  for (const auto& [host, devices] : report.devices_by_host) {
    if (bad.contains(host)) {
      bad[host].devices.insert(devices.begin(), devices.end());
    } else if (report.hosts.size() > kMostSoundRows) {
      ++alike[devices];
    } else {
      sound.push_back({host, devices});
    }
  }
  for (const auto& [devices, count] : alike)
    sound.push_back({fmt::format("{} other hosts", count), devices});
  std::vector<MapRow> rows;
  for (const auto& entry : bad) rows.push_back(entry.second);
  rows.insert(rows.end(), sound.begin(), sound.end());
  return rows;
}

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

Document::Grid MapHostsByDevices(const FleetReport& report) {
  const std::vector<MapRow> rows = MapRows(report);
  std::set<int> columns = {kWholeNode};
  for (const MapRow& row : rows) columns.insert(row.devices.begin(), row.devices.end());

  Document::Grid grid{.rows = {{"host"}},
                      .caption = "Hosts by devices, the bad ones first. A cell names what failed.",
                      .only_on_pages = true};
  for (const int column : columns)
    grid.rows[0].push_back(column == kWholeNode ? "node" : fmt::format("device {}", column));
  for (const MapRow& row : rows) {
    TableRow& cells = grid.rows.emplace_back(TableRow{row.name});
    for (const int column : columns) {
      const auto found = std::ranges::find(row.findings, column, [](const FleetFinding* one) {
        return one->card ? one->card->ordinal : kWholeNode;
      });
      const std::pair place(grid.rows.size() - 1, cells.size());
      if (found != row.findings.end()) {
        const FleetFinding& finding = **found;
        grid.shading[place] = {
            finding.kind == FleetFinding::Kind::kUnsettled ? Tone::kUnknown : Tone::kBad,
            finding.message};
        cells.push_back(finding.kind == FleetFinding::Kind::kMissing ? "missing" : finding.name);
      } else {
        const bool is_there = column == kWholeNode || row.devices.contains(column);
        // Where the node itself has a finding, its devices may not have been checked.
        const bool is_known = std::ranges::all_of(
            row.findings, [](const FleetFinding* one) { return one->card.has_value(); });
        if (is_there && is_known) grid.shading[place] = {Tone::kGood};
        cells.emplace_back(!is_there ? "" : is_known ? "ok" : "·");
      }
    }
  }
  return grid;
}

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

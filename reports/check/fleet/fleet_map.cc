#include <algorithm>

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

}  // namespace xla_dev::check

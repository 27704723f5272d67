#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "reports/check/fleet/fleet_report.h"
#include "reports/check/fleet/host_list.h"
#include "reports/model/lists.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

std::string NameFinding(const FleetFinding& finding) {
  return finding.Subject() + " " + finding.name;
}

// An ordinal may be a rank's own, so the address and the UUID are what finds the card.
std::string ExplainFinding(const FleetFinding& finding) {
  if (!finding.card || finding.card->uuid.empty()) return finding.message + ".";
  const FleetFinding::Card& card = *finding.card;
  return fmt::format("{}. The card is {} at {}{}.", finding.message, card.uuid, card.pci_address,
                     card.serial.empty() ? "" : ", with the serial number " + card.serial);
}

using SameCause = std::vector<const FleetFinding*>;

// Findings that agree in all of this are shown as one item.
auto SharedCause(const FleetFinding& one) {
  const std::string& cause = one.kind == FleetFinding::Kind::kOutlier ? one.group
                             : one.advice.cause.empty()               ? one.message
                                                                      : one.advice.cause;
  return std::tuple(one.kind, one.name, cause, one.advice.next_step);
}

// A card without a serial number is named by its UUID.
std::string ListSerials(const SameCause& group) {
  constexpr size_t kMostListed = 128;
  std::map<std::string, std::vector<std::string>> by_host;
  for (const FleetFinding* one : std::span(group).first(std::min(group.size(), kMostListed))) {
    if (one->card && !one->card->uuid.empty())
      by_host[one->host].push_back(one->card->serial.empty() ? one->card->uuid : one->card->serial);
  }
  std::vector<std::string> parts;
  for (const auto& [host, serials] : by_host) parts.push_back(host + ": " + Join(serials, ", "));
  if (parts.empty()) return "";
  return fmt::format(
      "Serial numbers, by host. {}{}.", Join(parts, "; "),
      group.size() > kMostListed ? "; and more, which the CSV and JSON reports have" : "");
}

Document::List::Item DescribeGroup(const SameCause& group) {
  const FleetFinding& first = *group.front();
  std::set<std::string> hosts;
  std::set<std::string> devices;
  for (const FleetFinding* one : group) {
    hosts.insert(one->host);
    if (one->card) devices.insert(one->Device());
  }
  if (first.kind == FleetFinding::Kind::kMissing)
    return {FoldHostNames(hosts),
            {hosts.size() > 1 ? "they sent no readable report." : ExplainFinding(first)}};

  Document::List::Item item{NameFinding(first), {ExplainFinding(first)}};
  if (group.size() > 1) {
    const bool all_alike =
        std::ranges::count(group, first.message, &FleetFinding::message) == std::ssize(group);
    item = {FoldHostNames(hosts) + " " + first.name,
            {all_alike ? first.message + "."
                       : fmt::format("as on {}: {}.", first.Subject(), first.message)}};
    if (!devices.empty()) {
      item.lines.push_back(fmt::format("On {} of {}: {}.", FormatCount(group.size(), "device"),
                                       FormatCount(hosts.size(), "host"),
                                       Join(std::vector(devices.begin(), devices.end()), ", ")));
    }
  }
  if (!first.advice.next_step.empty())
    item.lines.push_back("Next step: " + first.advice.next_step + ".");
  if (const std::string serials = ListSerials(group); group.size() > 1 && !serials.empty())
    item.lines.push_back(serials);
  return item;
}

Document::Grid DrainGrid(const FleetReport& report) {
  constexpr size_t kLongestReason = 80;
  std::map<std::string, std::set<std::string>> hosts_by_reason;
  for (const auto& [host, reason] : report.DrainReasons())
    hosts_by_reason[reason.size() > kLongestReason ? reason.substr(0, kLongestReason - 3) + "..."
                                                   : reason]
        .insert(host);
  Document::Grid grid{.rows = {{"bad hosts", "drain reason"}}, .left_columns = 2};
  for (const auto& [reason, hosts] : hosts_by_reason)
    grid.rows.push_back({FoldHostNames(hosts), reason});
  return grid;
}

Document::Grid SpreadGrid(const FleetReport& report) {
  Document::Grid grid{
      .rows = {{"hardware", "figure", "devices", "median", "spread", "lowest", "highest"}},
      .left_columns = 2,
      .name_column = 1};
  for (const GroupFigures& group : report.groups) {
    std::string label = group.Label();
    for (const Spread& spread : group.spreads) {
      const Quantity quantity = spread.kind->quantity;
      grid.rows.push_back({std::exchange(label, ""), std::string(spread.kind->name),
                           std::to_string(spread.cards), FormatQuantity(quantity, spread.median),
                           FormatPercent(spread.deviation), FormatQuantity(quantity, spread.least),
                           FormatQuantity(quantity, spread.most)});
    }
  }
  return grid;
}

std::string FleetHeadline(const FleetReport& report) {
  const size_t bad = report.DrainReasons().size();
  const auto missing =
      std::ranges::count(report.findings, FleetFinding::Kind::kMissing, &FleetFinding::kind);
  std::string text =
      fmt::format("{} with {}, from {}: {}", FormatCount(report.hosts.size(), "host"),
                  FormatCount(report.cards, "device"), FormatCount(report.reports, "report"),
                  FormatCount(bad - missing, "bad host"));
  if (missing > 0) text += fmt::format(", {} more that sent no report", missing);
  if (const size_t unsettled = report.Unhealthy().size() - bad; unsettled > 0)
    text += fmt::format(", {} to check again", unsettled);
  if (!report.unreadable.empty())
    text += ", " + FormatCount(report.unreadable.size(), "unreadable report");
  if (report.verdict() != Verdict::kInconclusive) return text + ".";
  return fmt::format("{}. {}: {}.", text, report.findings.front().host,
                     report.findings.front().message);
}

std::vector<std::string> NotTestedLines(const FleetReport& report) {
  constexpr size_t kMostLines = 20;
  std::vector<std::string> lines;
  for (const NotTested& gap : report.not_tested) {
    if (lines.size() == kMostLines) {
      lines.push_back(fmt::format("{} more, which the JSON report has.",
                                  report.not_tested.size() - kMostLines));
      break;
    }
    lines.push_back(fmt::format(
        "On {}: {}.", gap.hosts == report.hosts ? "any host" : NameSome(gap.hosts), gap.what));
  }
  return lines;
}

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

  // The outliers come worst first, so each one's rank is known.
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

Document MakeDocument(const FleetReport& report) {
  using enum FleetFinding::Kind;

  Document document{
      .title = "xla-dev fleet", .verdict = report.verdict(), .headline = FleetHeadline(report)};
  document.AddTable(DrainGrid(report));
  const std::vector<SameCause> groups = GroupBy(report.findings, SharedCause);
  for (const auto& [kind, title] : {std::pair{kFailedCheck, "Failed checks"},
                                    {kOutlier, "Outliers"},
                                    {kOddity, "Unlike the rest"},
                                    {kMissing, "Missing"},
                                    {kUnsettled, "Check again"}}) {
    Document::List list{title};
    for (const SameCause& group : groups) {
      if (group.front()->kind == kind) list.items.push_back(DescribeGroup(group));
    }
    document.Add(std::move(list));
  }
  Document::List unreadable{"Unreadable"};
  for (const Unreadable& one : report.unreadable)
    unreadable.items.push_back({one.path, {one.cause + "."}});
  document.Add(std::move(unreadable));
  document.AddList("Warnings", report.warnings);
  document.AddList("Not tested", NotTestedLines(report));
  document.blocks.emplace_back(MapHostsByDevices(report));
  document.AddTable(SpreadGrid(report));
  for (const auto& [title, hosts] :
       {std::pair{"Check again: ", &report.check_again}, {"Bad hosts: ", &report.bad_hosts}}) {
    if (!hosts->empty())
      document.AddParagraph(title + FoldHostNames({hosts->begin(), hosts->end()}));
  }
  return document;
}

std::vector<JunitCase> MakeJunitCases(const FleetReport& report) {
  using enum JunitCase::Result;
  std::map<std::string, std::vector<std::string>> findings;
  for (const std::string& host : report.hosts) findings[host];
  for (const FleetFinding& finding : report.findings)
    findings[finding.host].push_back(NameFinding(finding) + ": " + ExplainFinding(finding));
  const std::map<std::string, std::string> bad = report.DrainReasons();
  std::vector<JunitCase> cases;
  for (const auto& [host, lines] : findings) {
    cases.push_back({"xla-dev.fleet", host,
                     lines.empty()        ? kPassed
                     : bad.contains(host) ? kFailure
                                          : kError,
                     Join(lines, " ")});
  }
  for (const Unreadable& one : report.unreadable)
    cases.push_back({"xla-dev.fleet", one.path, kError, one.cause});
  return cases;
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
    const bool is_outlier = one.kind == FleetFinding::Kind::kOutlier;
    sheet.rows.push_back(
        {Cell::Text(one.host), Cell::Text(kKinds.at(static_cast<size_t>(one.kind))),
         Cell::Text(one.message), one.card ? Cell::Number(card.ordinal) : Cell(),
         Cell::Text(card.uuid), Cell::Text(card.pci_address), Cell::Text(one.name),
         is_outlier ? Cell::Number(one.value) : Cell(),
         is_outlier ? Cell::Number(one.median) : Cell(),
         is_outlier ? Cell::Text(UnitName(FindCheckKind(one.name)->quantity)) : Cell(),
         Cell::Text(card.serial), Cell::Text(one.advice.next_step),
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

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "reports/check/fleet/fleet_report.h"
#include "reports/check/fleet/host_list.h"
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

// In the order of their first findings.
std::vector<SameCause> GroupByCause(const FleetReport& report, FleetFinding::Kind kind) {
  std::vector<SameCause> groups;
  std::map<std::array<std::string, 3>, size_t> places;
  for (const FleetFinding& one : report.findings) {
    if (one.kind != kind) continue;
    const std::string& cause = kind == FleetFinding::Kind::kOutlier ? one.group
                               : one.advice.cause.empty()           ? one.message
                                                                    : one.advice.cause;
    const auto [place, is_new] =
        places.try_emplace({one.name, cause, one.advice.next_step}, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&one);
  }
  return groups;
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

}  // namespace

Document MakeDocument(const FleetReport& report) {
  using enum FleetFinding::Kind;

  Document document{
      .title = "xla-dev fleet", .verdict = report.verdict(), .headline = FleetHeadline(report)};
  if (Document::Grid grid = DrainGrid(report); grid.rows.size() > 1)
    document.blocks.emplace_back(std::move(grid));
  for (const auto& [kind, title] : {std::pair{kFailedCheck, "Failed checks"},
                                    {kOutlier, "Outliers"},
                                    {kOddity, "Unlike the rest"},
                                    {kMissing, "Missing"},
                                    {kUnsettled, "Check again"}}) {
    Document::List list{title};
    for (const SameCause& group : GroupByCause(report, kind))
      list.items.push_back(DescribeGroup(group));
    document.Add(std::move(list));
  }
  Document::List unreadable{"Unreadable"};
  for (const Unreadable& one : report.unreadable)
    unreadable.items.push_back({one.path, {one.cause + "."}});
  document.Add(std::move(unreadable));
  document.AddList("Warnings", report.warnings);
  document.AddList("Not tested", NotTestedLines(report));
  document.blocks.emplace_back(MapHostsByDevices(report));
  if (Document::Grid grid = SpreadGrid(report); grid.rows.size() > 1)
    document.blocks.emplace_back(std::move(grid));
  for (const auto& [title, hosts] :
       {std::pair{"Check again: ", &report.check_again}, {"Bad hosts: ", &report.bad_hosts}}) {
    if (!hosts->empty())
      document.blocks.emplace_back(
          Document::Paragraph{title + FoldHostNames({hosts->begin(), hosts->end()})});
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

}  // namespace xla_dev::check

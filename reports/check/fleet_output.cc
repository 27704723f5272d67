#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "reports/check/fleet_report.h"
#include "reports/json.h"

namespace xla_dev {
namespace {

// "gpu17 cuda:3 upload_bandwidth".
std::string NameFinding(const FleetFinding& finding) {
  const FleetCard* const card = finding.card;
  const std::string device =
      card == nullptr ? "" : fmt::format(" {}:{}", card->report->platform, card->card->ordinal);
  return fmt::format("{}{} {}", finding.host, device, finding.name);
}

// An ordinal may be a rank's own, so the address and the UUID are what finds the card.
std::string ExplainFinding(const FleetFinding& finding) {
  if (finding.card == nullptr || finding.card->card->uuid.empty()) return finding.message + ".";
  return fmt::format("{}. The card is {} at {}.", finding.message, finding.card->card->uuid,
                     finding.card->card->pci_address);
}

Json FindingsJson(const FleetReport& report, FleetFinding::Kind kind) {
  Json list = Json::array();
  for (const FleetFinding& finding : report.findings) {
    if (finding.kind != kind) continue;
    const StoredCard* const card = finding.card != nullptr ? finding.card->card : nullptr;
    Json json = {{"host", finding.host},
                 {"device", card != nullptr ? Json(card->ordinal) : Json()},
                 {"name", finding.name},
                 {"message", finding.message}};
    if (card != nullptr && !card->uuid.empty())
      json.update({{"uuid", card->uuid}, {"pci_address", card->pci_address}});
    if (kind == FleetFinding::Kind::kOutlier) {
      json.update({{"value", finding.value},
                   {"fleet_median", finding.median},
                   {"unit", UnitName(FindCheckKind(finding.name)->measure)}});
    }
    list.push_back(kind == FleetFinding::Kind::kMissing ? Json(finding.host) : std::move(json));
  }
  return list;
}

Json GroupJson(const HardwareGroup& group) {
  Json figures = Json::array();
  for (const Spread& spread : SpreadsOf(group)) {
    figures.push_back({{"name", spread.kind->name},
                       {"unit", UnitName(spread.kind->measure)},
                       {"devices", spread.cards},
                       {"median", spread.median},
                       {"spread", spread.deviation},
                       {"min", spread.least},
                       {"max", spread.most}});
  }
  return {{"name", group.name},
          {"link", group.link},
          {"devices", group.cards.size()},
          {"figures", figures}};
}

Document::Grid SpreadGrid(const FleetReport& report) {
  Document::Grid grid{
      .rows = {{"hardware", "figure", "devices", "median", "spread", "lowest", "highest"}},
      .left_columns = 2,
      .name_column = 1};
  for (const HardwareGroup& group : report.groups) {
    std::string label = group.Label();
    for (const Spread& spread : SpreadsOf(group)) {
      const Measure measure = spread.kind->measure;
      grid.rows.push_back({std::exchange(label, ""), std::string(spread.kind->name),
                           std::to_string(spread.cards), FormatMeasure(measure, spread.median),
                           FormatPercent(spread.deviation), FormatMeasure(measure, spread.least),
                           FormatMeasure(measure, spread.most)});
    }
  }
  return grid;
}

}  // namespace

std::string RenderJson(const FleetReport& report) {
  using enum FleetFinding::Kind;
  Json json = {{"context", ToJson(report.context, "fleet")},
               {"verdict", NameOf(report.verdict())},
               {"reports", report.reports},
               {"hosts", report.hosts.size()},
               {"devices", report.cards},
               {"bad_hosts", report.bad_hosts},
               {"failures", FindingsJson(report, kFailedCheck)},
               {"outliers", FindingsJson(report, kOutlier)},
               {"oddities", FindingsJson(report, kOddity)},
               {"missing", FindingsJson(report, kMissing)},
               {"unreadable", Json::array()},
               {"groups", Json::array()},
               {"warnings", report.warnings}};
  for (const Unreadable& one : report.unreadable)
    json["unreadable"].push_back({{"path", one.path}, {"cause", one.cause}});
  for (const HardwareGroup& group : report.groups) json["groups"].push_back(GroupJson(group));
  return DumpJson(json);
}

Document MakeDocument(const FleetReport& report) {
  using enum FleetFinding::Kind;
  std::set<std::string> bad;
  for (const FleetFinding& finding : report.findings) bad.insert(finding.host);
  Document document{.title = "xla-dev fleet",
                    .verdict = report.verdict(),
                    .headline = fmt::format(
                        "{} with {}, from {}: {}{}.", FormatCount(report.hosts.size(), "host"),
                        FormatCount(report.cards, "device"), FormatCount(report.reports, "report"),
                        FormatCount(bad.size(), "bad host"),
                        report.unreadable.empty()
                            ? ""
                            : ", " + FormatCount(report.unreadable.size(), "unreadable report"))};
  for (const auto& [kind, title] : {std::pair{kFailedCheck, "Failed checks"},
                                    {kOutlier, "Outliers"},
                                    {kOddity, "Unlike the rest"},
                                    {kMissing, "Missing"}}) {
    Document::List list{title};
    for (const FleetFinding& finding : report.findings) {
      if (finding.kind == kind)
        list.items.push_back(
            {kind == kMissing ? finding.host : NameFinding(finding), {ExplainFinding(finding)}});
    }
    if (!list.items.empty()) document.blocks.emplace_back(std::move(list));
  }
  Document::List unreadable{"Unreadable"};
  for (const Unreadable& one : report.unreadable)
    unreadable.items.push_back({one.path, {one.cause + "."}});
  if (!unreadable.items.empty()) document.blocks.emplace_back(std::move(unreadable));
  document.AddList("Warnings", report.warnings);
  if (Document::Grid grid = SpreadGrid(report); grid.rows.size() > 1)
    document.blocks.emplace_back(std::move(grid));
  if (!report.bad_hosts.empty())
    document.blocks.emplace_back(Document::Paragraph{"Bad hosts: " + Join(report.bad_hosts, ",")});
  return document;
}

std::vector<JunitCase> MakeJunitCases(const FleetReport& report) {
  using enum JunitCase::Result;
  std::map<std::string, std::vector<std::string>> findings;
  for (const std::string& host : report.hosts) findings[host];
  for (const FleetFinding& finding : report.findings)
    findings[finding.host].push_back(NameFinding(finding) + ": " + ExplainFinding(finding));
  std::vector<JunitCase> cases;
  for (const auto& [host, lines] : findings)
    cases.push_back({"xla-dev.fleet", host, lines.empty() ? kPassed : kFailure, Join(lines, " ")});
  for (const Unreadable& one : report.unreadable)
    cases.push_back({"xla-dev.fleet", one.path, kError, one.cause});
  return cases;
}

}  // namespace xla_dev

#include <map>
#include <utility>

#include <fmt/format.h>

#include "reports/check/fleet/fleet_report.h"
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
  return fmt::format("{}. The card is {} at {}.", finding.message, finding.card->uuid,
                     finding.card->pci_address);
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

}  // namespace

Document MakeDocument(const FleetReport& report) {
  using enum FleetFinding::Kind;

  Document document{.title = "xla-dev fleet",
                    .verdict = report.verdict(),
                    .headline = fmt::format(
                        "{} with {}, from {}: {}{}.", FormatCount(report.hosts.size(), "host"),
                        FormatCount(report.cards, "device"), FormatCount(report.reports, "report"),
                        FormatCount(report.Unhealthy().size(), "bad host"),
                        report.unreadable.empty()
                            ? ""
                            : ", " + FormatCount(report.unreadable.size(), "unreadable report"))};
  if (document.verdict == Verdict::kInconclusive) {
    document.headline +=
        fmt::format(" {}: {}.", report.findings.front().host, report.findings.front().message);
  }
  for (const auto& [kind, title] : {std::pair{kFailedCheck, "Failed checks"},
                                    {kOutlier, "Outliers"},
                                    {kOddity, "Unlike the rest"},
                                    {kMissing, "Missing"},
                                    {kUnsettled, "Unsettled"}}) {
    Document::List list{title};
    for (const FleetFinding& finding : report.findings) {
      if (finding.kind == kind)
        list.items.push_back(
            {kind == kMissing ? finding.host : NameFinding(finding), {ExplainFinding(finding)}});
    }
    document.Add(std::move(list));
  }
  Document::List unreadable{"Unreadable"};
  for (const Unreadable& one : report.unreadable)
    unreadable.items.push_back({one.path, {one.cause + "."}});
  document.Add(std::move(unreadable));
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

}  // namespace xla_dev::check

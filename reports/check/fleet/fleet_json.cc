#include <array>

#include "reports/check/fleet/fleet_report.h"
#include "reports/formats/json.h"

namespace xla_dev::check {
namespace {

constexpr auto kFindingLists = std::to_array<std::pair<FleetFinding::Kind, const char*>>({
    {FleetFinding::Kind::kFailedCheck, "failures"},
    {FleetFinding::Kind::kOutlier, "outliers"},
    {FleetFinding::Kind::kOddity, "oddities"},
    {FleetFinding::Kind::kUnsettled, "unsettled"},
});

Json FindingJson(const FleetFinding& finding) {
  const std::optional<FleetFinding::Card>& card = finding.card;
  Json json = {{"host", finding.host},
               {"device", card ? Json(card->ordinal) : Json()},
               {"name", finding.name},
               {"message", finding.message}};
  if (card) json["platform"] = card->platform;
  if (card && !card->uuid.empty()) {
    json.update({{"uuid", card->uuid}, {"pci_address", card->pci_address}});
  }
  for (const auto& [key, text] : {std::pair{"serial", card ? card->serial : ""},
                                  {"cause", finding.advice.cause},
                                  {"next_step", finding.advice.next_step},
                                  {"drain_reason", finding.drain_reason}}) {
    if (!text.empty()) json[key] = text;
  }
  if (finding.kind == FleetFinding::Kind::kOutlier) {
    json.update({{"value", finding.value},
                 {"fleet_median", finding.median},
                 {"unit", UnitName(FindCheckKind(finding.name)->quantity)},
                 {"group", finding.group}});
  }
  return json;
}

absl::StatusOr<FleetFinding> FindingFrom(FleetFinding::Kind kind, const Json& json) {
  FleetFinding finding{kind, json.at("host"), std::nullopt, json.at("name"), json.at("message")};
  if (!json.at("device").is_null()) {
    finding.card = {json.at("platform"), json["device"], json.value("uuid", ""),
                    json.value("pci_address", ""), json.value("serial", "")};
  }
  finding.advice = {json.value("cause", ""), json.value("next_step", "")};
  finding.drain_reason = json.value("drain_reason", "");
  if (kind != FleetFinding::Kind::kOutlier) return finding;
  XLA_DEV_RETURN_IF_ERROR(KnownCheckKind(finding.name).status());
  finding.value = json.at("value");
  finding.median = json.at("fleet_median");
  finding.group = json.at("group");
  return finding;
}

Json GroupJson(const GroupFigures& group) {
  Json figures = Json::array();
  for (const Spread& spread : group.spreads) {
    figures.push_back({{"name", spread.kind->name},
                       {"unit", UnitName(spread.kind->quantity)},
                       {"devices", spread.cards},
                       {"median", spread.median},
                       {"spread", spread.deviation},
                       {"min", spread.least},
                       {"max", spread.most},
                       {"quantiles", spread.quantiles}});
  }
  return {
      {"name", group.name}, {"link", group.link}, {"devices", group.cards}, {"figures", figures}};
}

absl::StatusOr<GroupFigures> GroupFrom(const Json& json) {
  GroupFigures group{json.at("name"), json.at("link"), json.at("devices")};
  for (const Json& figure : ListOf(json.at("figures"))) {
    XLA_DEV_ASSIGN_OR_RETURN(const CheckKind* const kind, KnownCheckKind(figure.at("name")));
    group.spreads.push_back({.kind = kind,
                             .cards = figure.at("devices"),
                             .median = figure.at("median"),
                             .deviation = figure.at("spread"),
                             .least = figure.at("min"),
                             .most = figure.at("max"),
                             .quantiles = figure.at("quantiles")});
  }
  return group;
}

}  // namespace

std::string RenderJson(const FleetReport& report) {
  Json json = {{"context", ToJson(report.context, "fleet")},
               {"verdict", NameOf(report.verdict())},
               {"reports", report.reports},
               {"hosts", report.hosts.size()},
               {"devices", report.cards},
               {"bad_hosts", report.bad_hosts},
               {"check_again", report.check_again}};
  for (const char* list : {"failures", "outliers", "oddities", "unsettled", "missing", "unreadable",
                           "groups", "not_tested"}) {
    json[list] = Json::array();
  }
  for (const FleetFinding& finding : report.findings) {
    if (finding.kind == FleetFinding::Kind::kMissing) json["missing"].push_back(finding.host);
    for (const auto& [kind, list] : kFindingLists) {
      if (finding.kind == kind) json[list].push_back(FindingJson(finding));
    }
  }
  for (const Unreadable& one : report.unreadable) {
    json["unreadable"].push_back({{"path", one.path}, {"cause", one.cause}});
  }
  for (const GroupFigures& group : report.groups) json["groups"].push_back(GroupJson(group));
  for (const NotTested& gap : report.not_tested)
    json["not_tested"].push_back({{"what", gap.what}, {"hosts", gap.hosts}});
  json["warnings"] = report.warnings;
  json["host_names"] = report.hosts;
  // Lists, because an ordered object takes quadratic time to fill.
  for (const char* list : {"drain_reasons", "host_devices"}) json[list] = Json::array();
  for (const auto& [host, reason] : report.DrainReasons())
    json["drain_reasons"].push_back({{"host", host}, {"reason", reason}});
  for (const auto& [host, devices] : report.devices_by_host)
    json["host_devices"].push_back({{"host", host}, {"devices", devices}});
  return DumpJson(json);
}

absl::StatusOr<FleetReport> FleetReportFrom(const Json& json) {
  FleetReport report{.context = ContextFrom(json.at("context")),
                     .reports = json.at("reports"),
                     .cards = json.at("devices"),
                     .hosts = json.at("host_names"),
                     .bad_hosts = json.at("bad_hosts"),
                     .check_again = json.value("check_again", Json::array()),
                     .warnings = json.at("warnings")};
  for (const Json& gap : json.value("not_tested", Json::array()))
    report.not_tested.push_back({gap.at("what"), gap.at("hosts")});
  for (const Json& group : ListOf(json.at("groups"))) {
    XLA_DEV_ASSIGN_OR_RETURN(report.groups.emplace_back(), GroupFrom(group));
  }
  for (const auto& [kind, list] : kFindingLists) {
    if (kind == FleetFinding::Kind::kUnsettled && !json.contains(list)) continue;
    for (const Json& finding : ListOf(json.at(list))) {
      XLA_DEV_ASSIGN_OR_RETURN(report.findings.emplace_back(), FindingFrom(kind, finding));
    }
  }
  for (const std::string& host : report.hosts) report.devices_by_host[host];
  const Json host_devices = json.value("host_devices", Json::array());
  for (const Json& one : ListOf(host_devices))
    report.devices_by_host[one.at("host")] = one.at("devices").get<std::set<int>>();
  for (const Json& host : ListOf(json.at("missing"))) {
    report.findings.push_back(FleetFinding::Missing(host));
  }
  for (const Json& one : ListOf(json.at("unreadable"))) {
    report.unreadable.push_back({one.at("path"), one.at("cause")});
  }
  XLA_DEV_RETURN_IF_ERROR(CheckStoredVerdict(json, report.verdict()));
  return report;
}

}  // namespace xla_dev::check

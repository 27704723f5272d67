#include <array>

#include "reports/check/fleet/fleet_report.h"
#include "reports/formats/json_fields.h"

namespace xla_dev::check {
namespace {

constexpr auto kFindingLists = std::to_array<std::pair<FleetFinding::Kind, const char*>>({
    {FleetFinding::Kind::kFailedCheck, "failures"},
    {FleetFinding::Kind::kOutlier, "outliers"},
    {FleetFinding::Kind::kOddity, "oddities"},
    {FleetFinding::Kind::kUnsettled, "unsettled"},
});

}  // namespace

// The list that holds a finding gives its kind.
void DeclareFields(JsonFields& fields, FleetFinding& finding) {
  fields.Required("host", finding.host);
  std::optional<int> device = finding.card ? std::optional(finding.card->ordinal) : std::nullopt;
  fields.Required("device", device);
  fields.Required("name", finding.name);
  fields.Required("message", finding.message);
  if (device) {
    FleetFinding::Card& card =
        finding.card ? *finding.card : finding.card.emplace(FleetFinding::Card{.ordinal = *device});
    fields.Required("platform", card.platform);
    fields.IfSet("uuid", card.uuid);
    if (!card.uuid.empty()) fields.AddedLater("pci_address", card.pci_address);
    fields.IfSet("serial", card.serial);
  }
  fields.IfSet("cause", finding.advice.cause);
  fields.IfSet("next_step", finding.advice.next_step);
  fields.IfSet("drain_reason", finding.drain_reason);
  if (finding.kind != FleetFinding::Kind::kOutlier) return;
  Check check = ParseCheck(finding.name).value_or(Check());
  fields.Named("name", check, ParseCheck);
  fields.Required("value", finding.value);
  fields.Required("fleet_median", finding.median);
  fields.Derived("unit", UnitName(KindOf(check).quantity));
  fields.Required("group", finding.group);
}

void DeclareFields(JsonFields& fields, Spread& spread) {
  Check check = fields.is_reading() ? Check() : spread.kind->id;
  fields.Named("name", check, ParseCheck);
  if (fields.is_reading()) spread.kind = &KindOf(check);
  fields.Derived("unit", UnitName(spread.kind->quantity));
  fields.Required("devices", spread.cards);
  fields.Required("median", spread.median);
  fields.Required("spread", spread.deviation);
  fields.Required("min", spread.least);
  fields.Required("max", spread.most);
  fields.Required("quantiles", spread.quantiles);
}

void DeclareFields(JsonFields& fields, GroupFigures& group) {
  fields.Required("name", group.name);
  fields.Required("link", group.link);
  fields.Required("devices", group.cards);
  fields.Required("figures", group.spreads);
}

void DeclareFields(JsonFields& fields, Unreadable& file) {
  fields.Required("path", file.path);
  fields.Required("cause", file.cause);
}

void DeclareFields(JsonFields& fields, NotTested& gap) {
  fields.Required("what", gap.what);
  fields.Required("hosts", gap.hosts);
}

// All but the findings and the maps by host, which have another shape in JSON.
void DeclareFields(JsonFields& fields, FleetReport& report) {
  fields.Required("context", report.context);
  fields.Derived("verdict", NameOf(report.verdict()));
  fields.Required("reports", report.reports);
  fields.Derived("hosts", report.hosts.size());
  fields.Required("devices", report.cards);
  fields.Required("bad_hosts", report.bad_hosts);
  fields.AddedLater("check_again", report.check_again);
  fields.Required("unreadable", report.unreadable);
  fields.Required("groups", report.groups);
  fields.AddedLater("not_tested", report.not_tested);
  fields.Required("warnings", report.warnings);
  fields.Required("host_names", report.hosts);
}

std::string RenderJson(const FleetReport& report) {
  Json json = JsonFields::Write(report);
  // The last two are lists, because an ordered object takes quadratic time to fill.
  for (const char* list : {"failures", "outliers", "oddities", "unsettled", "missing",
                           "drain_reasons", "host_devices"})
    json[list] = Json::array();
  for (const FleetFinding& finding : report.findings) {
    if (finding.kind == FleetFinding::Kind::kMissing) json["missing"].push_back(finding.host);
    for (const auto& [kind, list] : kFindingLists) {
      if (finding.kind == kind) json[list].push_back(JsonFields::Write(finding));
    }
  }
  for (const auto& [host, reason] : report.DrainReasons())
    json["drain_reasons"].push_back({{"host", host}, {"reason", reason}});
  for (const auto& [host, devices] : report.devices_by_host)
    json["host_devices"].push_back({{"host", host}, {"devices", devices}});
  return DumpJson(json);
}

absl::StatusOr<FleetReport> FleetReport::FromJson(const Json& json) {
  XLA_DEV_ASSIGN_OR_RETURN(FleetReport report, JsonFields::Read<FleetReport>(json));
  for (const auto& [kind, list] : kFindingLists) {
    if (kind == FleetFinding::Kind::kUnsettled && !json.contains(list)) continue;
    for (const Json& finding : ListOf(json.at(list))) {
      XLA_DEV_ASSIGN_OR_RETURN(report.findings.emplace_back(),
                               JsonFields::Read(finding, FleetFinding{kind}));
    }
  }
  for (const Json& host : ListOf(json.at("missing")))
    report.findings.push_back(FleetFinding::Missing(host));
  for (const std::string& host : report.hosts) report.devices_by_host[host];
  const Json host_devices = json.value("host_devices", Json::array());
  for (const Json& one : ListOf(host_devices))
    report.devices_by_host[one.at("host")] = one.at("devices").get<std::set<int>>();
  XLA_DEV_RETURN_IF_ERROR(CheckStoredVerdict(json, report.verdict()));
  return report;
}

}  // namespace xla_dev::check

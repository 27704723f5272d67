#include "reports/check/fleet/fleet_report.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "reports/check/fleet/host_list.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {
namespace {

using FindingKind = FleetFinding::Kind;

// Gives the list's spelling of each host that reported. One side may have a domain that the other
// lacks.
std::map<std::string, std::string> MatchExpected(const std::vector<std::string>& expected,
                                                 FleetReport& report) {
  const auto short_name = [](const std::string& name) {
    return absl::ascii_isdigit(name.back()) && absl::ascii_isdigit(name.front())
               ? name
               : name.substr(0, name.find('.'));
  };
  std::set<std::string> missing(expected.begin(), expected.end());
  std::multimap<std::string, std::string> listed;
  for (const std::string& name : missing) listed.emplace(Lowercase(short_name(name)), name);

  std::map<std::string, std::string> spellings;
  for (const std::string& host : report.hosts) {
    std::set<std::string> same;
    std::set<std::string> alike;
    const auto [first, last] = listed.equal_range(Lowercase(short_name(host)));
    for (auto one = first; one != last; ++one) {
      const std::string& name = one->second;
      if (Lowercase(name) == Lowercase(host)) same.insert(name);
      if (short_name(host) == host || short_name(name) == name) alike.insert(name);
    }
    if (same.empty() && alike.size() > 1) {
      report.warnings.push_back(fmt::format(
          "The report of {} fits {}, so it counts for none. Give the full name with --node-name.",
          host, NameSome(alike)));
      continue;
    }
    for (const std::string& name : same.empty() ? alike : same) {
      spellings[host] = name;
      missing.erase(name);
    }
  }
  for (const std::string& name : missing) report.findings.push_back(FleetFinding::Missing(name));

  std::set<std::string> strangers = expected.empty() ? std::set<std::string>() : report.hosts;
  std::erase_if(strangers, [&](const std::string& host) { return spellings.contains(host); });
  if (!strangers.empty())
    report.warnings.push_back(fmt::format("Not in the list of hosts: {}.", NameSome(strangers)));
  return spellings;
}

void ListHosts(const std::map<std::string, std::string>& spellings, FleetReport& report) {
  const std::map<std::string, std::string> reasons = report.DrainReasons();
  std::map<std::string, bool> is_bad;
  for (const std::string& host : report.Unhealthy())
    is_bad[spellings.contains(host) ? spellings.at(host) : host] |= reasons.contains(host);
  for (const auto& [host, bad] : is_bad) {
    if (IsPlainHostName(host)) {
      (bad ? report.bad_hosts : report.check_again).push_back(host);
    } else {
      report.warnings.push_back(fmt::format(
          "{} is left out of the lists of hosts, because a command could misread its name.",
          Quote(host)));
    }
  }
}

}  // namespace

FleetFinding FleetFinding::Missing(const std::string& host) {
  return {Kind::kMissing, host, std::nullopt, "report", "it sent no readable report"};
}

std::optional<FleetFinding::Card> FleetFinding::Identify(const FleetCard* card) {
  if (card == nullptr) return std::nullopt;
  return {{card->report->platform, card->card->ordinal, card->card->uuid, card->card->pci_address,
           card->card->serial}};
}

std::string FleetFinding::Subject() const { return card ? host + " " + Device() : host; }

std::string FleetFinding::Device() const {
  return card ? fmt::format("{}:{}", card->platform, card->ordinal) : "";
}

Verdict FleetReport::verdict() const {
  const auto unsettled = std::ranges::count(findings, FindingKind::kUnsettled, &FleetFinding::kind);
  if (!unreadable.empty() || unsettled < std::ssize(findings)) return Verdict::kFail;
  return unsettled > 0 ? Verdict::kInconclusive : Verdict::kPass;
}

std::set<std::string> FleetReport::Unhealthy() const {
  std::set<std::string> unhealthy;
  for (const FleetFinding& finding : findings) unhealthy.insert(finding.host);
  return unhealthy;
}

std::map<std::string, std::string> FleetReport::DrainReasons() const {
  const auto names_cause = [](const FleetFinding& finding) {
    const CheckKind* const kind = FindCheckKind(finding.name);
    return finding.kind == FindingKind::kFailedCheck && kind != nullptr && NamesCause(kind->id);
  };
  std::map<std::string, const FleetFinding*> gravest;
  for (const FleetFinding& one : findings) {
    if (one.kind == FindingKind::kUnsettled) continue;
    const FleetFinding*& kept = gravest.try_emplace(one.host, &one).first->second;
    if (names_cause(one) && !names_cause(*kept)) kept = &one;
  }
  std::map<std::string, std::string> reasons;
  for (const auto& [host, one] : gravest) {
    reasons[host] = one->drain_reason.empty()
                        ? DrainReason(one->name, std::nullopt, one->Device(), one->message)
                        : one->drain_reason;
  }
  return reasons;
}

FleetReport JudgeFleet(const NodeReports& read, const Fleet& fleet,
                       const std::vector<std::string>& expected, Nanos max_age) {
  FleetReport report{.reports = read.reports.size(),
                     .cards = fleet.cards.size(),
                     .unreadable = read.unreadable,
                     .warnings = read.warnings};

  for (const auto& entry : fleet.nodes) {
    report.hosts.insert(entry.first);
    report.devices_by_host[entry.first];
  }
  for (const auto& [key, card] : fleet.cards)
    report.devices_by_host[card.host()].insert(card.card->ordinal);
  const std::vector<HardwareGroup> groups = GroupHardware(fleet);
  for (const HardwareGroup& group : groups) {
    report.groups.push_back({group.name, group.link, group.cards.size(), SpreadsOf(group)});
  }
  JudgeHosts(fleet, max_age, report);
  AddNetworkFindings(read, fleet, report);
  AddRemarks(fleet, report);
  for (const Outlier& one : FindOutliers(groups)) {
    const Quantity quantity = one.kind->quantity;
    report.findings.push_back(
        {FindingKind::kOutlier,
         one.card->host(),
         FleetFinding::Identify(one.card),
         std::string(one.kind->name),
         fmt::format("{}, where the median is {}", FormatQuantity(quantity, one.value),
                     FormatQuantity(quantity, one.median)),
         one.value,
         one.median,
         one.group->Label(),
         {"", "reseat the card or swap it with a sibling, and check again"}});
  }
  AddOddNodes(fleet, report);
  AddOddPorts(fleet, groups, report);
  AddWeakerHosts(fleet, max_age, report);
  AddUnevenness(fleet, report);
  AddNotTested(fleet, report);
  ListHosts(MatchExpected(expected, report), report);
  return report;
}

}  // namespace xla_dev::check

#include "reports/check/fleet/fleet_report.h"

#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>

#include "reports/check/fleet/host_list.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

using FindingKind = FleetFinding::Kind;
using HostsBy = std::map<std::string, std::set<std::string>>;

// Between values that are as common as each other, the larger is the usual one.
void AddOddities(const HostsBy& hosts_by_value, const std::string& model, const std::string& name,
                 FleetReport& report) {
  const auto usual = std::ranges::max_element(hosts_by_value, {}, [](const auto& entry) {
    return std::tuple(entry.second.size(), entry.first.size(), entry.first);
  });
  size_t total = 0;
  for (const auto& entry : hosts_by_value) total += entry.second.size();
  for (const auto& [value, hosts] : hosts_by_value) {
    if (value == usual->first) continue;
    const std::string text = fmt::format("{}, where {} of {} hosts with {} have {}", value,
                                         usual->second.size(), total, model, usual->first);
    if (!IsRare(hosts.size(), total)) {
      report.warnings.push_back(fmt::format("{} have {}.", NameSome(hosts), text));
      continue;
    }
    for (const std::string& host : hosts)
      report.findings.push_back({FindingKind::kOddity, host, std::nullopt, name, "it has " + text});
  }
}

// Whether the host was held to a limit of the operator's for that figure of its ports.
bool IsByDesign(const FleetNode& node, Check check) {
  const auto has_limit = [&](Check one) {
    return node.Latest(one) != nullptr && node.Latest(one)->check->has_own_limit;
  };
  return has_limit(check) ||
         (check == Check::kIbTotalRate && has_limit(Check::kIbPorts) && has_limit(Check::kIbRate));
}

// Warns of checks that warned or were not asked for, where they neither fail nor unsettle a host.
void AddRemarks(const Fleet& fleet, FleetReport& report) {
  HostsBy warned;
  HostsBy skipped;
  const std::set<std::string> unhealthy = report.Unhealthy();
  const auto add = [&](const std::string& host, const Record& record) {
    for (const auto& [name, result] : record.latest_results) {
      const StoredCheck& check = *result.check;
      if (check.fails || check.unsettled || !check.applies) continue;
      if (check.status == CheckStatus::kWarn) warned[check.name].insert(host);
      if (check.status == CheckStatus::kSkip && check.NeedsOtherDevices() &&
          !unhealthy.contains(host))
        skipped[check.name].insert(host);
    }
  };
  for (const auto& [host, node] : fleet.nodes) add(host, node);
  for (const auto& [key, card] : fleet.cards) add(card.host(), card);

  for (const auto& [name, hosts] : warned)
    report.warnings.push_back(fmt::format("{} warned on {}.", name, NameSome(hosts)));
  std::map<std::set<std::string>, std::vector<std::string>> names_by_hosts;
  for (const auto& [name, hosts] : skipped) names_by_hosts[hosts].push_back(name);
  for (const auto& [hosts, names] : names_by_hosts) {
    report.warnings.push_back(
        fmt::format("Not asked for on {}: {}.", NameSome(hosts), Join(names, ", ")));
  }
}

// Finds hosts whose driver or number of devices is unlike the others'.
void AddOddNodes(const Fleet& fleet, FleetReport& report) {
  std::map<std::string, HostsBy> drivers;
  std::map<std::string, HostsBy> counts;
  for (const auto& [host, node] : fleet.nodes) {
    std::map<std::string, size_t> cards_by_model;
    for (const std::string& key : node.cards) {
      const auto found = fleet.cards.find(key);
      if (found == fleet.cards.end() || node.has_namesake) continue;
      const StoredCard& card = *found->second.card;
      ++cards_by_model[card.name];
      // A device that did not open has told only a part of its driver's version.
      const ReportedResult* const opened = found->second.Latest(Check::kOpen);
      const bool told = opened == nullptr || !opened->check->fails;
      if (told && found->second.host() == host)
        drivers[card.name]["driver " + card.driver].insert(host);
    }
    for (const auto& [model, count] : cards_by_model)
      counts[model][FormatCount(count, "device")].insert(host);
  }
  for (const auto& [model, hosts] : drivers) AddOddities(hosts, model, "driver", report);
  for (const auto& [model, hosts] : counts) AddOddities(hosts, model, "device_count", report);
}

// Finds hosts with fewer, slower or narrower ports than others of their model.
void AddOddPorts(const Fleet& fleet, const std::vector<HardwareGroup>& groups,
                 FleetReport& report) {
  // A bad port shows in several of the figures, and only the first of them is a finding.
  std::set<std::string> named;
  for (const FleetFinding& finding : report.findings) {
    if (std::ranges::any_of(kPortFigures,
                            [&](Check check) { return finding.name == NameOf(check); }))
      named.insert(finding.host);
  }
  for (const HardwareGroup& group : groups) {
    for (const Check check : kPortFigures) {
      const std::map<std::string, double> by_host = PortFigures(fleet, group, check);
      const double usual = UsualPortFigure(by_host);
      const Quantity quantity = KindOf(check).quantity;
      const char* const figure = check == Check::kIbPorts  ? "its number of active ports"
                                 : check == Check::kIbRate ? "the rate of its slowest port"
                                 : check == Check::kIbTotalRate
                                     ? "the total rate of its ports"
                                     : "its narrowest adapter's PCIe width";
      for (const auto& [host, value] : by_host) {
        if (value >= usual || IsByDesign(fleet.nodes.at(host), check) || !named.insert(host).second)
          continue;
        report.findings.push_back(
            {.kind = FindingKind::kOddity,
             .host = host,
             .name = NameOf(check),
             .message = fmt::format("{} is {}, where other hosts with {} have {}", figure,
                                    FormatQuantity(quantity, value), group.name,
                                    FormatQuantity(quantity, usual)),
             .advice = {"",
                        fmt::format("see ibstat, and check the adapters and their cables; if it "
                                    "is by design, check it with {} in --limits",
                                    NameOf(check))}});
      }
    }
  }
}

// Warns where nothing could stand out.
void AddUnevenness(const Fleet& fleet, FleetReport& report) {
  int highest = 0;
  for (const auto& entry : fleet.nodes) {
    for (const NodeReport* one : entry.second.reports) highest = std::max(highest, one->level);
  }
  const auto has_figures = [](const GroupFigures& group) { return !group.spreads.empty(); };
  if (highest < 2 && std::ranges::none_of(report.groups, has_figures))
    report.warnings.emplace_back(
        "Too few reports have the speeds of devices for one to stand out as slow. Level 2 measures "
        "them.");
  for (const GroupFigures& group : report.groups) {
    if (highest < 2 || group.cards >= 3) continue;
    report.warnings.push_back(
        fmt::format("There are too few of {} for one to stand out.", group.Label()));
  }
}

// Returns how the list spells each host that reported. Either name may lack the domain.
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
      report.warnings.push_back(
          fmt::format("The report of {} fits {}, so it is not counted for any of them. Give the "
                      "full name with --node-name.",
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

std::string NameSome(const std::set<std::string>& hosts) {
  constexpr size_t kShown = 5;
  return NameFirstFew({hosts.begin(), hosts.end()}, kShown);
}

FleetFinding FleetFinding::Missing(const std::string& host) {
  return {Kind::kMissing, host, std::nullopt, "report", "it sent no readable report"};
}

FleetFinding FleetFinding::OfOutlier(const std::string& host, Check check, double value,
                                     double median, const std::string& group,
                                     const char* next_step) {
  const Quantity quantity = KindOf(check).quantity;
  const std::string message =
      fmt::format("{}, where the median is {}", FormatQuantity(quantity, value),
                  FormatQuantity(quantity, median));
  const Advice advice = {"", next_step};
  return {Kind::kOutlier, host, std::nullopt, NameOf(check), message, value, median, group, advice};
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
  const std::vector<HardwareGroup> hardware = GroupHardware(fleet);
  std::vector<HardwareGroup> groups = hardware;
  std::ranges::move(GroupByProgram(fleet), std::back_inserter(groups));
  for (const HardwareGroup& group : groups) {
    report.groups.push_back({group.name, group.link, group.cards.size(), SpreadsOf(group)});
  }
  const ReplayVotes votes = CountVotes(fleet);
  JudgeHosts(fleet, votes, max_age, report);
  std::ranges::copy(votes.findings, std::back_inserter(report.findings));
  AddNetworkFindings(read, fleet, report);
  AddRemarks(fleet, report);
  for (const Outlier& one : FindOutliers(groups)) {
    report.findings.push_back(FleetFinding::OfOutlier(
        one.card->host(), one.kind->id, one.value, one.median, one.group->Label(),
        "reseat the card or swap it with a sibling, and check again"));
    report.findings.back().card = FleetFinding::Identify(one.card);
  }
  AddOddNodes(fleet, report);
  AddOddPorts(fleet, hardware, report);
  AddWeakerHosts(fleet, max_age, report);
  AddUnevenness(fleet, report);
  AddNotTested(fleet, votes, report);
  ListHosts(MatchExpected(expected, report), report);
  return report;
}

}  // namespace xla_dev::check

#include "reports/check/fleet/fleet_report.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "reports/check/fleet/fleet_hosts.h"
#include "reports/check/fleet/host_list.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

using FindingKind = FleetFinding::Kind;
using HostsBy = std::map<std::string, std::set<std::string>>;

// "a, b, c and 7 more".
std::string NameSome(const std::set<std::string>& hosts) {
  constexpr size_t kShown = 5;
  const std::vector<std::string> some(
      hosts.begin(),
      std::next(hosts.begin(), static_cast<ptrdiff_t>(std::min(kShown, hosts.size()))));
  return Join(some, ", ") +
         (hosts.size() > kShown ? fmt::format(" and {} more", hosts.size() - kShown) : "");
}

// Of what neither fails a host nor leaves it unsettled.
void AddRemarks(const Fleet& fleet, FleetReport& report) {
  HostsBy warned;
  HostsBy skipped;
  const std::set<std::string> unhealthy = report.Unhealthy();
  const auto add = [&](const std::string& host, const Record& record) {
    for (const auto& [name, standing] : record.standings) {
      const StoredCheck& check = *standing.check;
      if (check.fails || check.unsettled || !check.applies) continue;
      if (check.status == CheckStatus::kWarn) warned[check.name].insert(host);
      if (check.status == CheckStatus::kSkip && !unhealthy.contains(host))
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
      const auto opened = found->second.standings.find("open");
      const bool told = opened == found->second.standings.end() || !opened->second.check->fails;
      if (told && found->second.host() == host)
        drivers[card.name]["driver " + card.driver].insert(host);
    }
    for (const auto& [model, count] : cards_by_model)
      counts[model][FormatCount(count, "device")].insert(host);
  }
  for (const auto& [model, hosts] : drivers) AddOddities(hosts, model, "driver", report);
  for (const auto& [model, hosts] : counts) AddOddities(hosts, model, "device_count", report);
}

void AddUnevenness(const Fleet& fleet, FleetReport& report) {
  int highest = 0;
  for (const auto& entry : fleet.nodes) highest = std::max(highest, entry.second.level);
  std::set<std::string> lower;
  HostsBy platforms;
  for (const auto& [host, node] : fleet.nodes) {
    if (node.level < highest) lower.insert(host);
    platforms[node.newest->platform].insert(host);
  }
  if (!lower.empty())
    report.warnings.push_back(
        fmt::format("Not checked at level {}, as others were: {}.", highest, NameSome(lower)));
  if (highest < 2)
    report.warnings.emplace_back("Level 1 measures no speeds, so no host can stand out as slow.");
  for (const auto& [platform, hosts] : platforms) {
    if (platforms.size() > 1)
      report.warnings.push_back(
          fmt::format("Checked with --platform {}: {}.", platform, NameSome(hosts)));
  }
  for (const GroupFigures& group : report.groups) {
    if (highest < 2 || group.cards >= 3) continue;
    report.warnings.push_back(
        fmt::format("There are too few of {} for one to stand out.", group.Label()));
  }
}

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

}  // namespace

FleetFinding FleetFinding::Missing(const std::string& host) {
  return {Kind::kMissing, host, std::nullopt, "report", "it sent no readable report"};
}

std::optional<FleetFinding::Card> FleetFinding::Identify(const FleetCard* card) {
  if (card == nullptr) return std::nullopt;
  return {{card->report->platform, card->card->ordinal, card->card->uuid, card->card->pci_address}};
}

std::string FleetFinding::Subject() const {
  return card ? fmt::format("{} {}:{}", host, card->platform, card->ordinal) : host;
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

FleetReport JudgeFleet(const NodeReports& read, const Fleet& fleet,
                       const std::vector<std::string>& expected, Nanos max_age) {
  FleetReport report{.reports = read.reports.size(),
                     .cards = fleet.cards.size(),

                     .unreadable = read.unreadable,
                     .warnings = read.warnings};

  for (const auto& entry : fleet.nodes) report.hosts.insert(entry.first);
  const std::vector<HardwareGroup> groups = GroupHardware(fleet);
  for (const HardwareGroup& group : groups) {
    report.groups.push_back({group.name, group.link, group.cards.size(), SpreadsOf(group)});
  }
  JudgeHosts(fleet, max_age, report);
  AddRemarks(fleet, report);
  for (const Outlier& one : FindOutliers(groups)) {
    const Quantity quantity = one.kind->quantity;
    report.findings.push_back(
        {FindingKind::kOutlier, one.card->host(), FleetFinding::Identify(one.card),
         std::string(one.kind->name),
         fmt::format("{}, where the median is {}", FormatQuantity(quantity, one.value),
                     FormatQuantity(quantity, one.median)),
         one.value, one.median, one.group->Label()});
  }
  AddOddNodes(fleet, report);
  AddUnevenness(fleet, report);

  const std::map<std::string, std::string> spellings = MatchExpected(expected, report);
  std::set<std::string> bad;
  for (const FleetFinding& finding : report.findings) {
    bad.insert(spellings.contains(finding.host) ? spellings.at(finding.host) : finding.host);
  }
  for (const std::string& host : bad) {
    if (IsPlainHostName(host)) {
      report.bad_hosts.push_back(host);
    } else {
      report.warnings.push_back(
          fmt::format("{} is left out of the bad hosts, because a command could misread its name.",
                      Quote(host)));
    }
  }
  return report;
}

}  // namespace xla_dev::check

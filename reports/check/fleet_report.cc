#include "reports/check/fleet_report.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/status.h"
#include "base/text.h"
#include "base/units.h"
#include "reports/check/host_list.h"

namespace xla_dev {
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

std::optional<FleetFinding::Card> Identify(const FleetCard* card) {
  if (card == nullptr) return std::nullopt;
  return {{card->report->platform, card->card->ordinal, card->card->uuid, card->card->pci_address}};
}

void AddFailedChecks(const Fleet& fleet, FleetReport& report) {
  HostsBy warned;
  HostsBy skipped;
  const auto add = [&](const std::string& host, const FleetCard* card, const Standings& standings,
                       const NodeReport* newest) {
    for (const auto& [name, standing] : standings) {
      const StoredCheck& check = *standing.check;
      const bool stale =
          card != nullptr && standing.report != newest && standing.report->job.empty();
      if (check.fails) {
        report.findings.push_back(
            {FindingKind::kFailedCheck, host, Identify(card), check.name,
             check.message + (stale ? ". The retest did not run this check" : "")});
      } else if (check.status != CheckStatus::kPass && check.applies) {
        (check.status == CheckStatus::kWarn ? warned : skipped)[check.name].insert(host);
      }
    }
  };
  for (const auto& [host, node] : fleet.nodes) add(host, nullptr, node.standings, node.newest);
  for (const auto& [key, card] : fleet.cards) add(card.host(), &card, card.standings, card.report);
  std::ranges::stable_sort(report.findings, {}, &FleetFinding::host);

  for (const auto& [name, hosts] : warned)
    report.warnings.push_back(fmt::format("{} warned on {}.", name, NameSome(hosts)));
  // A device that failed skips the rest, which is no news.
  std::map<std::set<std::string>, std::vector<std::string>> names_by_hosts;
  for (auto& [name, hosts] : skipped) {
    for (const FleetFinding& finding : report.findings) hosts.erase(finding.host);
    if (!hosts.empty()) names_by_hosts[hosts].push_back(name);
  }
  for (const auto& [hosts, names] : names_by_hosts) {
    report.warnings.push_back(
        fmt::format("Skipped on {}, so unknown: {}.", NameSome(hosts), Join(names, ", ")));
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
      if (found == fleet.cards.end()) continue;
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
  std::multimap<std::string, std::string> reported;
  for (const std::string& host : report.hosts) reported.emplace(Lowercase(short_name(host)), host);
  std::map<std::string, std::string> spellings;
  for (const std::string& name : std::set(expected.begin(), expected.end())) {
    const auto [first, last] = reported.equal_range(Lowercase(short_name(name)));
    bool found = false;
    for (auto one = first; one != last; ++one) {
      const std::string& host = one->second;
      if (Lowercase(host) != Lowercase(name) && short_name(host) != host &&
          short_name(name) != name)
        continue;
      spellings[host] = name;
      found = true;
    }
    if (!found) report.findings.push_back(FleetFinding::Missing(name));
  }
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

std::string FleetFinding::Subject() const {
  return card ? fmt::format("{} {}:{}", host, card->platform, card->ordinal) : host;
}

std::set<std::string> FleetReport::Unhealthy() const {
  std::set<std::string> unhealthy;
  for (const FleetFinding& finding : findings) unhealthy.insert(finding.host);
  return unhealthy;
}

FleetReport JudgeFleet(const NodeReports& read, const Fleet& fleet,
                       const std::vector<std::string>& expected) {
  FleetReport report{.reports = read.reports.size(),
                     .cards = fleet.cards.size(),

                     .unreadable = read.unreadable,
                     .warnings = read.warnings};
  std::ranges::copy(fleet.warnings, std::back_inserter(report.warnings));
  for (const auto& entry : fleet.nodes) report.hosts.insert(entry.first);
  const std::vector<HardwareGroup> groups = GroupHardware(fleet);
  for (const HardwareGroup& group : groups) {
    report.groups.push_back({group.name, group.link, group.cards.size(), SpreadsOf(group)});
  }
  AddFailedChecks(fleet, report);
  for (const Outlier& one : FindOutliers(groups)) {
    const Measure measure = one.kind->measure;
    report.findings.push_back(
        {FindingKind::kOutlier, one.card->host(), Identify(one.card), std::string(one.kind->name),
         fmt::format("{}, where the median is {}", FormatMeasure(measure, one.value),
                     FormatMeasure(measure, one.median)),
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

}  // namespace xla_dev

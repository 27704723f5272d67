#include <map>

#include "reports/check/fleet/fleet_report.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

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
      report.findings.push_back(
          {FleetFinding::Kind::kOddity, host, std::nullopt, name, "it has " + text});
  }
}

}  // namespace

std::string NameSome(const std::set<std::string>& hosts) {
  constexpr size_t kShown = 5;
  return NameFirstFew({hosts.begin(), hosts.end()}, kShown);
}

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
    report.warnings.emplace_back(
        "Level 1 measures no speeds of devices, so none can stand out as slow.");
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

}  // namespace xla_dev::check

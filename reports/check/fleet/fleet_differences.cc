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

// Whether the host was held to a limit of the operator's for that figure of its ports.
bool IsByDesign(const FleetNode& node, Check check) {
  const auto has_limit = [&](Check one) {
    return node.Latest(one) != nullptr && node.Latest(one)->check->has_own_limit;
  };
  return has_limit(check) ||
         (check == Check::kIbTotalRate && has_limit(Check::kIbPorts) && has_limit(Check::kIbRate));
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
            {.kind = FleetFinding::Kind::kOddity,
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

void AddUnevenness(const Fleet& fleet, FleetReport& report) {
  int highest = 0;
  for (const auto& entry : fleet.nodes) {
    for (const NodeReport* one : entry.second.reports) highest = std::max(highest, one->level);
  }
  if (highest < 2)
    report.warnings.emplace_back(
        "Level 1 measures no speeds of devices, so none can stand out as slow.");
  for (const GroupFigures& group : report.groups) {
    if (highest < 2 || group.cards >= 3) continue;
    report.warnings.push_back(
        fmt::format("There are too few of {} for one to stand out.", group.Label()));
  }
}

}  // namespace xla_dev::check

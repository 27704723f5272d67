#include <algorithm>
#include <tuple>

#include "reports/check/fleet/fleet_report.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// How much of a host a report has tested.
struct Coverage {
  static Coverage Of(const NodeReport& report) {
    return {report.platform != "host" && !report.cards.empty(), report.level, report.burn_in_ns,
            report.network_ranks > 0};
  }

  // The network is apart from the rest, since it is often tested in a run of its own.
  auto OfDevices() const { return std::tuple(has_gpus, level, burn_in_ns); }

  void Add(const Coverage& other) {
    const bool either_has_network = has_network || other.has_network;
    if (other.OfDevices() > OfDevices()) *this = other;
    has_network = either_has_network;
  }

  std::string Describe() const {
    return fmt::format(
        "{}{}{}{}", level == kPassiveLevel ? "--passive" : fmt::format("--level {}", level),
        burn_in_ns > 0 ? " --duration " + SpellDuration(std::llround(std::min(burn_in_ns, 1e18)))
                       : "",
        has_network ? " --network" : "", has_gpus ? "" : " and no GPU");
  }

  bool has_gpus = false;
  int level = kPassiveLevel;
  double burn_in_ns = 0;
  bool has_network = false;
};

bool IsFresh(const NodeReport& report, const Fleet& fleet, Nanos max_age) {
  return fleet.newest_date - report.time.first <= max_age / kSecond;
}

// Whether all of the host's cards have since reported under another name.
bool HasAnotherName(const std::string& host, const Fleet& fleet) {
  const std::set<std::string>& cards = fleet.nodes.at(host).cards;
  return !cards.empty() && std::ranges::none_of(cards, [&](const std::string& key) {
    return fleet.cards.contains(key) && fleet.cards.at(key).host() == host;
  });
}

// A host that failed may be retested more thoroughly than the others need, so retests do not count.
Coverage CoverageOfFirstChecks(const Fleet& fleet, Nanos max_age) {
  Coverage most;
  for (const auto& [host, node] : fleet.nodes) {
    for (const NodeReport* report : node.reports) {
      if (!IsFresh(*report, fleet, max_age)) continue;
      most.Add(Coverage::Of(*report));
      if (std::ranges::any_of(report->checks, &StoredCheck::fails)) break;
    }
  }
  return most;
}

}  // namespace

void AddWeakerHosts(const Fleet& fleet, Nanos max_age, FleetReport& report) {
  const Coverage wanted = CoverageOfFirstChecks(fleet, max_age);
  const std::set<std::string> named = report.Unhealthy();
  for (const auto& [host, node] : fleet.nodes) {
    if (named.contains(host) || HasAnotherName(host, fleet)) continue;
    Coverage own;
    for (const NodeReport* one : node.reports) {
      if (one->complete && IsFresh(*one, fleet, max_age)) own.Add(Coverage::Of(*one));
    }
    if (own.OfDevices() >= wanted.OfDevices() && (own.has_network || !wanted.has_network)) continue;
    report.findings.push_back(
        {.kind = FleetFinding::Kind::kUnsettled,
         .host = host,
         .name = "thoroughness",
         .message = fmt::format("it was checked with {}, and others with {}", own.Describe(),
                                wanted.Describe()),
         .advice = {"", "see whether it died during that check, and check it as the others were"}});
  }
}

void AddNotTested(const Fleet& fleet, FleetReport& report) {
  std::map<std::string, std::set<std::string>> hosts_by_gap;
  for (const auto& [host, node] : fleet.nodes) {
    // Each report lists what it left out, so what is in all of them has never been tested.
    for (const std::string& gap : node.newest->not_tested) {
      if (std::ranges::all_of(node.reports, [&](const NodeReport* one) {
            return one->level < node.newest->level || std::ranges::count(one->not_tested, gap) > 0;
          }))
        hosts_by_gap[gap].insert(host);
    }
  }
  for (const auto& [gap, hosts] : hosts_by_gap) report.not_tested.push_back({gap, hosts});
  std::ranges::stable_sort(report.not_tested, std::greater(),
                           [](const NotTested& one) { return one.hosts.size(); });
}

}  // namespace xla_dev::check

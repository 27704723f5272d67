// No host can tell whether its own switch is cut off or its partner's. The reports together can:
// the islands that fast paths join make up the parts of the network, and the largest part is sound.

#include <algorithm>

#include "reports/check/disjoint_sets.h"
#include "reports/check/fleet/fleet_report.h"
#include "reports/check/fleet/host_list.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

struct NetworkPart {
  std::set<std::string> hosts;
  std::vector<std::pair<const NetworkPath*, const NodeReport*>> bad_paths;  // To other parts.
};

// The parts of each launch. No two launches have an island of the same name.
std::map<std::string, std::map<std::string, NetworkPart>> FindParts(const NodeReports& read) {
  DisjointSets<std::string> launches;
  DisjointSets<std::string> parts;
  for (const NodeReport& report : read.reports) {
    for (const NetworkPath& path : report.paths) {
      if (path.to_island.empty()) continue;
      launches.Join(report.island, path.to_island);
      if (!path.is_bad) parts.Join(report.island, path.to_island);
    }
  }
  std::map<std::string, std::map<std::string, NetworkPart>> found;
  const auto part_of = [&](const std::string& island) -> NetworkPart& {
    return found[launches.Find(island)][parts.Find(island)];
  };
  for (const NodeReport& report : read.reports) {
    if (report.island.empty()) continue;
    NetworkPart& own = part_of(report.island);
    own.hosts.insert(report.host);
    for (const NetworkPath& path : report.paths) {
      if (path.to_island.empty()) continue;
      NetworkPart& other = part_of(path.to_island);
      other.hosts.insert(path.to);
      if (&other == &own) continue;
      for (NetworkPart* part : {&own, &other}) part->bad_paths.emplace_back(&path, &report);
    }
  }
  return found;
}

bool IsMended(const NetworkPart& part,
              const std::multimap<std::string, const NodeReport*>& by_host) {
  return std::ranges::any_of(part.bad_paths, [&](const auto& bad) {
    const auto [first, last] = by_host.equal_range(bad.first->from);
    return std::any_of(first, last, [&](const auto& later) {
      return later.second->time > bad.second->time && later.second->island != bad.second->island &&
             MendsPath(*later.second, *bad.first);
    });
  });
}

std::string DescribeCut(const NetworkPart& part, bool is_even_split) {
  const NetworkPath& best = *std::ranges::max(part.bad_paths, {}, [](const auto& bad) {
                               return bad.first->bytes_per_second;
                             }).first;
  return fmt::format(
      "{}{} reach each other at full speed, and {}", is_even_split ? "the network is split: " : "",
      FoldHostNames(part.hosts),
      best.bytes_per_second == 0
          ? "no other host"
          : fmt::format("other hosts at {} where {} is the least",
                        FormatByteRate(best.bytes_per_second), FormatByteRate(best.floor)));
}

}  // namespace

void AddBadUplinks(const NodeReports& read, FleetReport& report) {
  std::multimap<std::string, const NodeReport*> by_host;
  for (const NodeReport& one : read.reports) {
    if (!one.paths.empty()) by_host.emplace(one.host, &one);
  }
  std::set<std::string> named;
  for (const auto& [launch, parts] : FindParts(read)) {
    size_t hosts = 0;
    for (const auto& entry : parts) hosts += entry.second.hosts.size();
    // Unless one part has two thirds of the hosts, the fault may be any part's.
    const auto is_main = [&](const auto& entry) {
      return 3 * entry.second.hosts.size() >= 2 * hosts;
    };
    for (const auto& entry : parts) {
      const NetworkPart& part = entry.second;
      if (is_main(entry) || part.bad_paths.empty() || IsMended(part, by_host)) continue;
      const std::string message = DescribeCut(part, std::ranges::none_of(parts, is_main));
      const Advice advice = {"a dead or slow uplink of the switch that they share",
                             "check that switch's uplinks and routes. It then takes " +
                                 DescribeRetest(*part.bad_paths.front().first)};
      for (const std::string& host : part.hosts) {
        if (!named.insert(host).second) continue;
        report.findings.push_back({.host = host,
                                   .name = NameOf(Check::kNetworkUplink),
                                   .message = message,
                                   .advice = advice});
      }
    }
  }
}

}  // namespace xla_dev::check

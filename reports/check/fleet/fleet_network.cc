#include <algorithm>
#include <ranges>

#include "reports/check/disjoint_sets.h"
#include "reports/check/fleet/fleet_report.h"
#include "reports/check/fleet/host_list.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

std::map<std::string, ReportedResult> LatestNetworkResults(const Fleet& fleet) {
  std::map<std::string, ReportedResult> latest;
  for (const auto& [host, node] : fleet.nodes) {
    if (const ReportedResult* const found = node.Latest(Check::kNetwork))
      latest.emplace(host, *found);
  }
  return latest;
}

// The ranks of one run of `check --network`.
struct NetworkLaunch {
  std::map<int, const NodeReport*> reported;
  std::map<int, std::string> lost;  // Each lost rank, with its host if that is known.
  bool is_latest = false;           // Whether this is the latest launch of at least one host.
};

// Counts the hosts that were not in `launch`, and have since passed with one of its hosts.
size_t CountLatecomers(const NetworkLaunch& launch,
                       const std::map<std::string, ReportedResult>& results) {
  std::map<std::string, const NodeReport*> members;
  for (const auto& entry : launch.reported) members[entry.second->host] = entry.second;
  return std::ranges::count_if(results, [&](const auto& entry) {
    const auto& [host, latest] = entry;
    return !members.contains(host) && latest.check->status == CheckStatus::kPass &&
           std::ranges::any_of(latest.report->paths, [&](const NetworkPath& path) {
             return path.from == host && members.contains(path.to) &&
                    latest.report->time > members.at(path.to)->time;
           });
  });
}

// Adds the ranks that their teams gave up on, and those that left no report at all.
void AddLostRanks(const NodeReports& read, const Fleet& fleet, FleetReport& report) {
  const std::map<std::string, ReportedResult> results = LatestNetworkResults(fleet);
  std::map<std::pair<std::string, int>, NetworkLaunch> launches;
  for (const NodeReport& one : read.reports)
    launches[{one.job, one.network_ranks}].reported[one.rank] = &one;

  for (const auto& [host, latest] : results) {
    const NodeReport& witness = *latest.report;
    NetworkLaunch& launch = launches[{witness.job, witness.network_ranks}];
    for (int rank = 0; !launch.is_latest && rank < witness.network_ranks; ++rank) {
      if (!launch.reported.contains(rank)) launch.lost.try_emplace(rank);
    }
    launch.is_latest = true;
    for (auto [rank, name] : witness.lost_ranks) {
      if (name.empty() && launch.reported.contains(rank)) name = launch.reported[rank]->host;
      // The host's own report says more, if it is as new.
      const auto own = results.find(name);
      if (own != results.end() && (own->second.report->time >= witness.time ||
                                   own->second.check->status != CheckStatus::kPass)) {
        launch.lost.erase(rank);
      } else {
        launch.lost[rank] = name;
      }
    }
  }
  for (const auto& [id, launch] : launches) {
    const auto nameless =
        static_cast<size_t>(std::ranges::count(launch.lost | std::views::values, ""));
    const bool have_come = nameless > 0 && CountLatecomers(launch, results) >= nameless;
    for (const auto& [rank, host] : launch.lost) {
      if (host.empty() && have_come) continue;
      report.findings.push_back(
          {.host = host.empty() ? fmt::format("rank {}", rank) : host,
           .name = NameOf(Check::kNetwork),
           .message =
               fmt::format("rank {} of {} was absent from the network check, or stopped answering",
                           rank, id.second),
           .advice = {"the node is down or hung",
                      "see the launcher's log for that rank, and check its host again with "
                      "--network, together with others of these; --hosts names a host that sent "
                      "no report"}});
    }
  }
}

// A node is compared with its team alone, which may be slow as a whole.
void AddSlowTeams(const Fleet& fleet, FleetReport& report) {
  std::map<std::string, std::map<std::string, double>> rates;  // By platform and host.
  for (const auto& [host, latest] : LatestNetworkResults(fleet)) {
    const NodeReport& own = *latest.report;
    const std::string hardware =
        own.cards.empty() ? own.platform
                          : fmt::format("{} {}", own.cards.size(), own.cards.front().name);
    if (latest.check->status == CheckStatus::kPass && latest.check->value > 0)
      rates[hardware][host] = latest.check->value;
  }
  for (const auto& [hardware, by_host] : rates) {
    std::vector<double> all;
    for (const auto& entry : by_host) all.push_back(entry.second);
    const double median = Median(all);
    for (const auto& [host, rate] : by_host) {
      if (rate >= 0.6 * median) continue;
      report.findings.push_back(FleetFinding::OfOutlier(
          host, Check::kNetwork, rate, median, hardware,
          "its neighbours are as slow, so check the switch that they share"));
    }
  }
}

// No host can tell whether its own switch is cut off or its partner's. The reports together can:
// the islands that fast paths join make up the parts of the network, and the largest part is sound.

struct NetworkPart {
  std::set<std::string> hosts;
  std::vector<std::pair<const NetworkPath*, const NodeReport*>> bad_paths;  // Paths to other parts.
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

void AddNetworkFindings(const NodeReports& read, const Fleet& fleet, FleetReport& report) {
  AddLostRanks(read, fleet, report);
  AddBadUplinks(read, report);
  AddSlowTeams(fleet, report);
}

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

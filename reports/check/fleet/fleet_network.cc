#include <algorithm>
#include <ranges>

#include "reports/check/fleet/fleet_report.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

std::map<std::string, Standing> LatestNetworkResults(const Fleet& fleet) {
  std::map<std::string, Standing> latest;
  for (const auto& [host, node] : fleet.nodes) {
    if (const Standing* const found = node.Latest(Check::kNetwork)) latest.emplace(host, *found);
  }
  return latest;
}

// The ranks of one run of `check --network`.
struct NetworkLaunch {
  std::map<int, const NodeReport*> reported;
  std::map<int, std::string> lost;  // With its host, where that is known.
  bool is_latest = false;           // For one of its hosts at least.
};

// Counts the hosts that were not in `launch`, and have since passed with one of its hosts.
size_t CountLatecomers(const NetworkLaunch& launch,
                       const std::map<std::string, Standing>& results) {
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

// Those that their teams gave up on, and those of a launch that left no report at all.
void AddLostRanks(const NodeReports& read, const Fleet& fleet, FleetReport& report) {
  const std::map<std::string, Standing> results = LatestNetworkResults(fleet);
  std::map<std::pair<std::string, int>, NetworkLaunch> launches;
  for (const NodeReport& one : read.reports)
    launches[{one.job, one.network_ranks}].reported[one.rank] = &one;

  for (const auto& [host, standing] : results) {
    const NodeReport& witness = *standing.report;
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
  for (const auto& [host, standing] : LatestNetworkResults(fleet)) {
    const NodeReport& own = *standing.report;
    const std::string hardware =
        own.cards.empty() ? own.platform
                          : fmt::format("{} {}", own.cards.size(), own.cards.front().name);
    if (standing.check->status == CheckStatus::kPass && standing.check->value > 0)
      rates[hardware][host] = standing.check->value;
  }
  for (const auto& [hardware, by_host] : rates) {
    std::vector<double> all;
    for (const auto& entry : by_host) all.push_back(entry.second);
    const double median = Median(all);
    for (const auto& [host, rate] : by_host) {
      if (rate >= 0.6 * median) continue;
      report.findings.push_back(
          {FleetFinding::Kind::kOutlier,
           host,
           std::nullopt,
           NameOf(Check::kNetwork),
           fmt::format("{}, where the median is {}", FormatByteRate(rate), FormatByteRate(median)),
           rate,
           median,
           hardware,
           {"", "its neighbours are as slow, so check the switch that they share"}});
    }
  }
}

}  // namespace

void AddNetworkFindings(const NodeReports& read, const Fleet& fleet, FleetReport& report) {
  AddLostRanks(read, fleet, report);
  AddBadUplinks(read, report);
  AddSlowTeams(fleet, report);
}

}  // namespace xla_dev::check

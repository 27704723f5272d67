#include <algorithm>

#include "reports/check/fleet/fleet_report.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// Each host's latest result of the check.
std::map<std::string, Standing> LatestOf(const Fleet& fleet, std::string_view check) {
  std::map<std::string, Standing> latest;
  for (const auto& [host, node] : fleet.nodes) {
    if (const auto found = node.standings.find(check); found != node.standings.end())
      latest.emplace(host, found->second);
  }
  return latest;
}

// Those that their teams gave up on, and those of a launch that left no report at all.
void AddLostRanks(const NodeReports& read, const Fleet& fleet, FleetReport& report) {
  using Launch = std::pair<std::string, int>;
  const std::map<std::string, Standing> results = LatestOf(fleet, "network");
  std::map<Launch, std::map<int, const NodeReport*>> reported;
  for (const NodeReport& one : read.reports)
    reported[{one.job, one.network_ranks}][one.rank] = &one;

  std::map<Launch, std::map<int, std::string>> lost;
  for (const auto& [host, standing] : results) {
    const NodeReport& witness = *standing.report;
    const Launch launch(witness.job, witness.network_ranks);
    if (lost.try_emplace(launch).second) {
      for (int rank = 0; rank < witness.network_ranks; ++rank) {
        if (!reported[launch].contains(rank)) lost[launch].try_emplace(rank);
      }
    }
    for (const std::string& line : Split(witness.lost_ranks, '\n')) {
      const size_t space = line.find(' ');
      if (space == std::string::npos) continue;
      const auto rank = static_cast<int>(std::clamp(ToNumber(line.substr(0, space)), 0.0, 1e7));
      std::string name = line.substr(space + 1);
      if (name.empty() && reported[launch].contains(rank)) name = reported[launch][rank]->host;
      // Its own report says more, if it is as new.
      const auto own = results.find(name);
      const bool has_own =
          own != results.end() && (own->second.report->time >= witness.time ||
                                   own->second.check->status != CheckStatus::kPass);
      if (!has_own) lost[launch][rank] = name;
    }
  }
  for (const auto& [launch, ranks] : lost) {
    for (const auto& [rank, host] : ranks) {
      report.findings.push_back(
          {.host = host.empty() ? fmt::format("rank {}", rank) : host,
           .name = "network",
           .message =
               fmt::format("rank {} of {} was absent from the network check, or stopped answering",
                           rank, launch.second),
           .advice = {
               "the node is down or hung",
               "see the launcher's log for that rank; --hosts names a host that sent no report"}});
    }
  }
}

// A node is compared with its team alone, which may be slow as a whole.
void AddSlowTeams(const Fleet& fleet, FleetReport& report) {
  std::map<std::string, std::map<std::string, double>> rates;  // By platform and host.
  for (const auto& [host, standing] : LatestOf(fleet, "network")) {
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
           "network",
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
  AddSlowTeams(fleet, report);
}

}  // namespace xla_dev::check

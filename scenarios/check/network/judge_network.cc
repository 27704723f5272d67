#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "scenarios/check/findings.h"
#include "scenarios/check/network/check_network.h"
#include "scenarios/check/probe.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

std::string HostOf(const TeamRecord& record, int rank) {
  const auto link = std::ranges::find_if(
      record.links, [&](const TeamLink& one) { return one.was_run() && one.other.rank == rank; });
  return link != record.links.end() ? link->other.host : record.hosts.at(rank);
}

std::string DescribeTrial(const TeamRecord& record, const Trial& trial, int self) {
  const int partner = trial.PartnerOf(self);
  const std::string with =
      fmt::format("an all-reduce with {} (rank {})", Printable(HostOf(record, partner)), partner);
  switch (trial.outcome) {
    case Trial::Outcome::kVerified:
      return fmt::format("{} reaches {}", with, FormatByteRate(trial.bytes_per_second));
    case Trial::Outcome::kCorrupt:
      return fmt::format("{} corrupted the data: {}", with, trial.error);
    case Trial::Outcome::kHung:
      return fmt::format("{} hung: {}", with, trial.error);
    case Trial::Outcome::kFailed:
      break;
  }
  return fmt::format("{} failed: {}", with, trial.error);
}

Advice BlameNode(Trial::Outcome outcome) {
  const char* const check_it =
      "check this node's adapter, cable and switch port; see ib_ports and pcie_errors";
  if (outcome == Trial::Outcome::kVerified) return {"this node's link is slow", check_it};
  if (outcome == Trial::Outcome::kCorrupt)
    return {"this node corrupts data: its adapter, its memory or a device",
            "drain it, run level 3 on it, and change its adapter if that passes"};
  return {"this node cannot be reached: a dead link, a firewall or a wrong interface", check_it};
}

// For a node that was in no fast pair.
CheckResult JudgeUnproven(const TeamRecord& record, int self) {
  if (record.silent.contains(self)) {
    return {.id = Check::kNetwork,
            .status = CheckStatus::kFail,
            .message = "this node gave no result in time, so the others went on without it",
            .advice = {"it hung, or is far too slow", "look in its system's log, and check again"},
            .circumstantial = true};
  }
  std::vector<Trial> trials = record.Evidence(self);
  const bool is_alone_to_blame = !trials.empty();
  if (trials.empty()) {
    trials = record.trials;
    std::erase_if(trials, [&](const Trial& trial) {
      return !trial.Has(self) || trial.outcome == Trial::Outcome::kVerified;
    });
  }
  // Where other pairs work, this node's errors with bad partners are not its own.
  if (trials.empty() || (!is_alone_to_blame && record.Reference() > 0)) {
    return {
        .id = Check::kNetwork,
        .message = record.hosts.contains(self) ? "no sound partner was there to run with"
                                               : "this rank came after the others had begun",
        .advice = {"",
                   "check that all ranks start within --timeout, and share the rendezvous folder"},
        .unsettled = true};
  }
  const Trial worst = std::ranges::max(trials, {}, [](const Trial& trial) {
    return std::pair(trial.outcome, trial.bytes_per_second);
  });
  CheckResult result{Check::kNetwork, CheckStatus::kFail, DescribeTrial(record, worst, self),
                     BlameNode(worst.outcome)};
  result.circumstantial = worst.is_installation || !is_alone_to_blame;
  if (worst.is_installation) {
    result.advice = FaultyInstallation();
  } else if (!is_alone_to_blame) {
    result.advice = {
        "no pair worked, so it may be this node, its partner or the network between them",
        "check --interface and the firewall, then check again with sound nodes among the ranks"};
  } else if (worst.outcome == Trial::Outcome::kVerified) {
    result.value = worst.bytes_per_second;
    result.expected = record.Floor();
    result.source =
        fmt::format("70% of the {} that other pairs reach", FormatByteRate(record.Reference()));
  }
  return result;
}

CheckResult JudgeProven(const TeamRecord& record, int self, const NetworkExpectation& expectation) {
  const std::string& host = record.hosts.at(self);
  // A rank may have been proven by another of its host, in a trial with the next team.
  const auto link = std::ranges::find_if(record.links, [&](const TeamLink& one) {
    return one.is_good() && one.own.host == host && one.other.host != host;
  });
  if (link != record.links.end() && !link->own.is_proven) self = link->own.rank;
  const Trial best = *record.Best(self);
  CheckResult result{.id = Check::kNetwork,
                     .status = CheckStatus::kPass,
                     .message = DescribeTrial(record, best, self),
                     .value = best.bytes_per_second};
  if (expectation.floor > 0) {
    result.expected = expectation.floor;
    result.source = expectation.source;
  }
  const bool left_host = record.HasSeveralHosts() || link != record.links.end();
  if (best.bytes_per_second < expectation.floor) {
    result.status = CheckStatus::kFail;
    result.circumstantial = true;
    result.advice = {
        "the other nodes are no faster, so it is the network or its settings, and not one node",
        "check the switches, the MTU and which network the library uses; if it is by design, set "
        "network in --limits"};
  } else if (!left_host && !expectation.may_share_host) {
    result.status = CheckStatus::kSkip;
    result.message += ", but that is the same host, so no network was tested";
    result.advice.next_step =
        "start one rank on each node, or name the --interface if that is meant";
    result.unsettled = true;
  }
  return result;
}

NetworkPath PathOf(const TeamRecord& record, const Trial& trial, int from, double floor) {
  return {.from = record.hosts.at(from),
          .to = HostOf(record, trial.PartnerOf(from)),
          .bytes_per_second = trial.Reaches(0) ? trial.bytes_per_second : 0,
          .floor = floor,
          .is_bad = !trial.Reaches(floor)};
}

// Also notes the paths to the partners on the node's own island.
CheckResult JudgePaths(const TeamRecord& record, int self, std::vector<NetworkPath>& noted) {
  const double floor = record.PathFloor();
  std::vector<Trial> paths = record.BadPaths();
  for (const TeamLink& link : record.links) {
    if (link.tests_path() && link.trial.outcome == Trial::Outcome::kCorrupt)
      paths.push_back(link.trial);
  }
  const auto paths_of = [&](int rank) {
    return std::ranges::count_if(paths, [&](const Trial& path) { return path.Has(rank); });
  };
  CheckFindings findings(Check::kNetworkPath);
  for (const Trial& path : paths) {
    // A node that is on several bad paths is the likelier cause than partners that are on one.
    if (!path.Has(self) || (paths_of(self) == 1 && paths_of(path.PartnerOf(self)) > 1)) continue;
    if (path.outcome != Trial::Outcome::kCorrupt && !AreConclusive(record.TrialsOfPath(path))) {
      findings.Add(CheckStatus::kSkip,
                   DescribeTrial(record, path, self) + ", and no round was left to try that again");
      continue;
    }
    noted.push_back(PathOf(record, path, self, floor));
    findings.Add(
        CheckStatus::kFail,
        DescribeTrial(record, path, self) + ", though each of the two does well with others",
        {paths_of(self) > 1 ? "a fault of this node that comes and goes, or of a switch near it"
                            : "a bad path between the two, and not a bad node",
         "check the switches and cables between them, and the route that they take"});
  }
  for (const Trial& trial : record.trials) {
    const auto is_same = [&](const Trial& path) {
      return path.Has(trial.first) && path.Has(trial.second);
    };
    if (trial.Has(self) && trial.Reaches(floor) && std::ranges::none_of(paths, is_same))
      noted.push_back(PathOf(record, trial, self, floor));
  }
  return findings.Result("no path to a partner is bad");
}

// The trials between the island that `self` is on and others, where they say something of the path.
std::vector<NetworkPath> PathsOffIsland(const TeamRecord& record, int self) {
  const std::set<int> proven = record.Proven();
  const std::map<int, int> islands = record.Islands();
  const auto is_fellow = [&](int rank) { return islands.at(rank) == islands.at(self); };
  std::vector<NetworkPath> paths;
  for (const Trial& trial : record.trials) {
    if (is_fellow(trial.first) == is_fellow(trial.second) || !proven.contains(trial.first) ||
        !proven.contains(trial.second))
      continue;
    const int from = is_fellow(trial.first) ? trial.first : trial.second;
    paths.push_back(PathOf(record, trial, from, record.PathFloor()));
    paths.back().to_island = record.IslandName(islands.at(trial.PartnerOf(from)));
  }
  for (const TeamLink& link : record.links) {
    if (!is_fellow(link.own.rank) || (!link.is_good() && !link.tests_path())) continue;
    paths.push_back(PathOf(record, link.trial, link.own.rank, link.floor()));
    paths.back().to_island = link.other.island;
  }
  return paths;
}

CheckResult JudgeUplink(const std::vector<NetworkPath>& paths, int64_t island_size, int ranks) {
  constexpr Check check = Check::kNetworkUplink;
  if (paths.empty() && CountTeams(ranks) == 1)
    return {check, CheckStatus::kPass, "fast paths join all its sound partners"};
  CheckResult result{.id = check, .unsettled = true, .excused = true};
  if (paths.empty()) {
    result.message = "no sound rank of another team was there to run with";
    result.advice.next_step = "see the launcher's log, and check again";
    return result;
  }
  const auto is_reached = [&](const NetworkPath& path) {
    return std::ranges::any_of(paths, [&](const NetworkPath& other) {
      return !other.is_bad && other.to_island == path.to_island;
    });
  };
  const auto bad = std::ranges::find_if_not(paths, is_reached);
  if (bad == paths.end())
    return {check, CheckStatus::kPass, "its team reaches other teams at full speed"};
  result.message = fmt::format(
      "an uplink is {}: {} and {} each do well with their neighbours, and {}",
      bad->bytes_per_second > 0 ? "slow" : "down", Printable(bad->from), Printable(bad->to),
      bad->bytes_per_second > 0
          ? fmt::format("together reach {} where {} is the least",
                        FormatByteRate(bad->bytes_per_second), FormatByteRate(bad->floor))
          : "cannot work together");
  const std::string ask_fleet =
      "give all reports to xla-dev fleet, which names the hosts that are cut off";
  if (std::ranges::any_of(paths, is_reached) || 3 * island_size >= 2 * int64_t{ranks}) {
    result.advice = {"it may be the other side's uplink, which one node cannot tell", ask_fleet};
    return result;
  }
  return {check,
          CheckStatus::kFail,
          result.message,
          {"a dead or slow uplink of this node's switch, and not the node", ask_fleet}};
}

}  // namespace

void JudgeNetwork(const TeamRecord& record, int self, int ranks,
                  const NetworkExpectation& expectation, CheckReport& report) {
  if (record.silent.contains(self) || !record.Proven().contains(self)) {
    report.checks.push_back(JudgeUnproven(record, self));
    for (const Check check : {Check::kNetworkPath, Check::kNetworkUplink})
      report.checks.push_back(
          CheckResult::NotApplicable(check, "no path of this node can be judged"));
    return;
  }
  const std::map<int, int> islands = record.Islands();
  const std::vector<NetworkPath> outward = PathsOffIsland(record, self);
  report.context.settings.emplace_back("island", record.IslandName(islands.at(self)));
  report.checks.push_back(JudgeProven(record, self, expectation));
  report.checks.push_back(JudgePaths(record, self, report.paths));
  report.checks.push_back(JudgeUplink(
      outward, std::ranges::count(islands | std::views::values, islands.at(self)), ranks));
  report.paths.insert(report.paths.end(), outward.begin(), outward.end());
}

}  // namespace xla_dev::check

#include "scenarios/check/network/judge_network.h"

#include <algorithm>

#include <fmt/format.h>

#include "scenarios/check/findings.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

std::string PartnerName(const TeamRecord& record, const Trial& trial, int self) {
  return fmt::format("{} (rank {})", Printable(record.hosts.at(trial.PartnerOf(self))),
                     trial.PartnerOf(self));
}

std::string DescribeTrial(const TeamRecord& record, const Trial& trial, int self) {
  const std::string with = "an all-reduce with " + PartnerName(record, trial, self);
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
    return {"network",
            CheckStatus::kFail,
            "this node gave no result in time, so the others went on without it",
            {"it hung, or is far too slow", "look in its system's log, and check again"}};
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
        .name = "network",
        .message = record.hosts.contains(self) ? "no sound partner was there to run with"
                                               : "this rank came after the others had begun",
        .advice = {"",
                   "check that all ranks start within --timeout, and share the rendezvous folder"},
        .unsettled = true};
  }
  const Trial worst = std::ranges::max(trials, {}, [](const Trial& trial) {
    return std::pair(trial.outcome, trial.bytes_per_second);
  });
  CheckResult result{"network", CheckStatus::kFail, DescribeTrial(record, worst, self),
                     BlameNode(worst.outcome)};
  if (!is_alone_to_blame) {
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
  const Trial best = *record.Best(self);
  CheckResult result{.name = "network",
                     .status = CheckStatus::kPass,
                     .message = DescribeTrial(record, best, self),
                     .value = best.bytes_per_second};
  if (expectation.floor > 0) {
    result.expected = expectation.floor;
    result.source = expectation.source;
  }
  const bool left_host = std::ranges::any_of(record.trials, [&](const Trial& trial) {
    return trial.Has(self) && trial.outcome == Trial::Outcome::kVerified &&
           record.hosts.at(trial.first) != record.hosts.at(trial.second);
  });
  if (best.bytes_per_second < expectation.floor) {
    result.status = CheckStatus::kFail;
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

CheckResult JudgePaths(const TeamRecord& record, int self) {
  const std::vector<Trial> paths = record.BadPaths();
  const auto paths_of = [&](int rank) {
    return std::ranges::count_if(paths, [&](const Trial& path) { return path.Has(rank); });
  };
  Findings findings("network_path");
  for (const Trial& path : paths) {
    // A node that is on several bad paths is the likelier cause than partners that are on one.
    if (!path.Has(self) || (paths_of(self) == 1 && paths_of(path.PartnerOf(self)) > 1)) continue;
    findings.Add(
        CheckStatus::kFail,
        DescribeTrial(record, path, self) + ", though each of the two does well with others",
        {paths_of(self) > 1 ? "a fault of this node that comes and goes, or of a switch near it"
                            : "a bad path between the two, and not a bad node",
         "check the switches and cables between them, and the route that they take"});
  }
  return findings.Result("no path to a partner is bad");
}

}  // namespace

std::vector<CheckResult> JudgeNetwork(const TeamRecord& record, int self,
                                      const NetworkExpectation& expectation) {
  if (record.silent.contains(self) || !record.IsProven(self))
    return {JudgeUnproven(record, self),
            CheckResult::NotApplicable("network_path", "no path of this node can be judged")};
  return {JudgeProven(record, self, expectation), JudgePaths(record, self)};
}

}  // namespace xla_dev::check

#include <algorithm>
#include <cmath>
#include <tuple>

#include <fmt/format.h>

#include "reports/check/fleet/fleet_report.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

class HostJudge {
 public:
  HostJudge(const Fleet& fleet, const ReplayVotes& votes, const std::string& host,
            FleetReport& report)
      : fleet_(fleet), votes_(votes), host_(host), node_(fleet.nodes.at(host)), report_(report) {
    for (const std::string& key : node_.cards) {
      const auto card = fleet.cards.find(key);
      if (card != fleet.cards.end() && card->second.host() == host) {
        cards_.push_back(&card->second);
      } else {
        moved_.push_back(key);
      }
    }
  }

  void Judge(Nanos max_age) {
    const size_t findings_before = report_.findings.size();
    AddFaults(node_, nullptr, *node_.newest);
    for (const FleetCard* card : cards_) AddFaults(*card, card, *card->report);
    AddVanished();
    // What is unknown of a host that has failed can wait for its retest.
    if (report_.findings.size() == findings_before) {
      AddUnknown();
      AddUnchecked();
    }
    AddDates(max_age);
    if (node_.has_namesake) {
      Add(Kind::kUnsettled, "host_name",
          "several machines share this name, since its reports have no card in common; give each "
          "its own with --node-name, and check again into a new folder");
    }
  }

 private:
  using Kind = FleetFinding::Kind;

  void Add(Kind kind, const std::string& name, const std::string& message,
           const FleetCard* card = nullptr) {
    report_.findings.push_back({kind, host_, FleetFinding::Identify(card), name, message});
  }

  static bool HasFailure(const Record& record) {
    return std::ranges::any_of(record.faults, [](const ReportedResult& fault) {
      return fault.check->status == CheckStatus::kFail;
    });
  }

  bool IsInterrupted() const {
    return std::ranges::any_of(node_.faults, [](const ReportedResult& fault) {
      return fault.check->name == kInterruption;
    });
  }

  void AddFaults(const Record& record, const FleetCard* card, const NodeReport& newest) {
    std::set<std::string_view> named;
    // A check that was skipped because another failed, or was cut short, is no finding of its own.
    const bool has_cause = HasFailure(record) || (card != nullptr && IsInterrupted());
    for (const ReportedResult& fault : record.faults) {
      // AddNetworkFindings judges uplinks, since no single host can tell whose is at fault.
      if (fault.check->Is(Check::kNetworkUplink)) continue;
      // The fleet's majority overrules a node's.
      if (fault.check->replay && votes_.right_digests.contains(fault.check->replay->digests))
        continue;
      if ((has_cause && fault.check->status == CheckStatus::kSkip) ||
          !named.insert(fault.check->name).second)
        continue;
      const bool retested = fault.report != &newest && !SameLaunch(*fault.report, newest);
      const auto& [message, advice] = *fault.check->explanation;
      if (fault.check->name == kInterruption) {
        Add(Kind::kUnsettled, fault.check->name, message + "; it takes " + DescribeRetest(fault));
        continue;
      }
      Add(Kind::kFailedCheck, fault.check->name,
          message + (advice.cause.empty() ? "" : ". Probable cause: " + advice.cause) +
              (retested ? ". The retest did not run this check as thoroughly, or did not pass it. "
                          "It takes " +
                              DescribeRetest(fault)
                        : ""),
          card);
      FleetFinding& finding = report_.findings.back();
      finding.advice = advice;
      const double value = fault.check->value;
      finding.drain_reason =
          DrainReason(finding.name, std::isnan(value) ? std::nullopt : std::optional(value),
                      finding.Device(), message);
    }
  }

  void AddVanished() {
    // A host with no device has already failed device_count.
    if (node_.newest->cards.empty()) return;
    for (const std::string& key : node_.vanished) {
      const auto card = fleet_.cards.find(key);
      Add(Kind::kFailedCheck, "present",
          "a card of an earlier report is gone, with none in its place. If that is meant, check "
          "again with --expect-devices",
          card == fleet_.cards.end() ? nullptr : &card->second);
    }
  }

  void AddUnknown() {
    std::vector<const Record*> records(cards_.begin(), cards_.end());
    records.push_back(&node_);
    std::set<std::string> names;
    std::string cause;
    for (const Record* record : records) {
      for (const auto& [name, latest] : record->latest_results) {
        // AddBadUplinks settles whose uplink a bad path is of.
        const bool is_settled =
            latest.check->Is(Check::kNetworkUplink) &&
            std::ranges::any_of(latest.report->paths,
                                [](const NetworkPath& path) { return !path.to_island.empty(); });
        if (!latest.check->unsettled || is_settled || votes_.confirmed.contains(latest.check))
          continue;
        names.emplace(name);
        if (cause.empty()) cause = latest.check->explanation->message;
      }
    }
    if (names.empty()) return;
    Add(Kind::kUnsettled, "unknown",
        fmt::format(
            "nothing is known of {} ({}); mend that and check again, or waive them in --limits",
            Join(std::vector(names.begin(), names.end()), ", "), cause));
  }

  void AddUnchecked() {
    const NodeReport& newest = *node_.newest;
    const auto checked = static_cast<size_t>(std::ranges::count(
        cards_, newest.platform, [](const FleetCard* card) { return card->report->platform; }));
    if (!moved_.empty()) {
      const auto card = fleet_.cards.find(moved_.front());
      const std::string text =
          fmt::format("{} was last seen in {}", moved_.front(),
                      card == fleet_.cards.end() ? "another host" : card->second.host());
      if (cards_.empty()) {
        report_.warnings.push_back(fmt::format(
            "{}, with the other cards of {}, so that is treated as the host's old name.", text,
            host_));
      } else {
        Add(Kind::kUnsettled, "devices",
            text + ", so this host's report is out of date; check it again");
      }
    } else if (!newest.whole_node && checked < newest.node_devices) {
      Add(Kind::kUnsettled, "devices",
          fmt::format("only {} of its {} devices were checked; check the others too", checked,
                      newest.node_devices));
    }
  }

  void AddDates(Nanos max_age) {
    if (node_.from_future != nullptr) {
      Add(Kind::kOddity, "date",
          fmt::format("a report is dated {} UTC, in the future, and clears nothing; set the clock, "
                      "remove that report, and check again",
                      FormatDate(node_.from_future->time.first)));
    }
    int64_t date = node_.newest->time.first;
    for (const FleetCard* card : cards_) {
      if (card->report->platform == node_.newest->platform &&
          !node_.vanished.contains(card->card->uuid))
        date = std::min(date, card->report->time.first);
    }
    if (fleet_.newest_date - date <= max_age / kSecond) return;
    Add(Kind::kUnsettled, "date",
        fmt::format("its report of {} UTC is stale, as the newest is of {}; check it again, or "
                    "raise --max-age",
                    FormatDate(date), FormatDate(fleet_.newest_date)));
  }

  static std::string FormatDate(int64_t seconds) {
    return FormatQuantity(Quantity::kDate, static_cast<double>(seconds));
  }

  const Fleet& fleet_;
  const ReplayVotes& votes_;
  const std::string& host_;
  const FleetNode& node_;
  FleetReport& report_;
  std::vector<const FleetCard*> cards_;
  std::vector<std::string> moved_;  // The keys of its cards that have been seen elsewhere since.
};

// How much of a host a report has tested.
struct Coverage {
  static Coverage Of(const NodeReport& report) {
    return {report.platform != "host" && !report.cards.empty(), report.level, report.burn_in_ns,
            report.network_ranks > 0, report.program_ns > 0};
  }

  // The network and a program are apart from the rest, since each often has a run of its own.
  auto OfDevices() const { return std::tuple(has_gpus, level, burn_in_ns); }

  void Add(const Coverage& other) {
    const bool either_has_network = has_network || other.has_network;
    const bool either_has_program = has_program || other.has_program;
    if (other.OfDevices() > OfDevices()) *this = other;
    has_program = either_has_program;
    has_network = either_has_network;
  }

  std::string Describe() const {
    return fmt::format(
        "{}{}{}{}{}", level == kPassiveLevel ? "--passive" : fmt::format("--level {}", level),
        burn_in_ns > 0 ? " --duration " + SpellDuration(std::llround(std::min(burn_in_ns, 1e18)))
                       : "",
        has_network ? " --network" : "", has_program ? " --program" : "",
        has_gpus ? "" : " and no GPU");
  }

  bool has_gpus = false;
  int level = kPassiveLevel;
  double burn_in_ns = 0;
  bool has_network = false;
  bool has_program = false;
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

void JudgeHosts(const Fleet& fleet, const ReplayVotes& votes, Nanos max_age, FleetReport& report) {
  for (const auto& entry : fleet.nodes) HostJudge(fleet, votes, entry.first, report).Judge(max_age);
}

void AddWeakerHosts(const Fleet& fleet, Nanos max_age, FleetReport& report) {
  const Coverage wanted = CoverageOfFirstChecks(fleet, max_age);
  const std::set<std::string> named = report.Unhealthy();
  for (const auto& [host, node] : fleet.nodes) {
    if (named.contains(host) || HasAnotherName(host, fleet)) continue;
    Coverage own;
    for (const NodeReport* one : node.reports) {
      if (one->complete && IsFresh(*one, fleet, max_age)) own.Add(Coverage::Of(*one));
    }
    if (own.OfDevices() >= wanted.OfDevices() && own.has_network >= wanted.has_network &&
        own.has_program >= wanted.has_program)
      continue;
    report.findings.push_back(
        {.kind = FleetFinding::Kind::kUnsettled,
         .host = host,
         .name = "thoroughness",
         .message = fmt::format("it was checked with {}, and others with {}", own.Describe(),
                                wanted.Describe()),
         .advice = {"", "see whether it died during that check, and check it as the others were"}});
  }
}

void AddNotTested(const Fleet& fleet, const ReplayVotes& votes, FleetReport& report) {
  std::map<std::string, std::set<std::string>> hosts_by_gap;
  for (const auto& [host, node] : fleet.nodes) {
    // Each report lists what it left out, so what is in all of them has never been tested.
    for (const std::string& gap : node.newest->not_tested) {
      if (gap == kNoSiblingsGap && votes.compared.contains(host)) continue;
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

#include "reports/check/fleet/fleet.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

constexpr int64_t kClockSkew = int64_t{5} * 60;
constexpr int64_t kQuickestCardSwap = int64_t{15} * 60;

bool HasSameCards(const NodeReport& retest, const NodeReport& earlier) {
  if (retest.whole_node) return true;
  if (retest.host != earlier.host) return retest.cards.size() >= earlier.cards.size();
  return std::ranges::all_of(earlier.cards, [&](const StoredCard& old) {
    return std::ranges::any_of(retest.cards, [&](const StoredCard& card) {
      return card.uuid == old.uuid || card.pci_address == old.pci_address;
    });
  });
}

// Never true of a value that is not known.
bool IsAsGood(const StoredCheck& check, double other) {
  return check.kind == nullptr ? check.value == other : check.kind->Meets(check.value, other);
}

// A rank that ran beside `earlier` on the same host, with or without a launcher's id for the job.
bool IsSibling(const NodeReport& later, const NodeReport& earlier) {
  return later.rank != earlier.rank && later.started > 0 && later.started < earlier.time.second;
}

bool RetestsBadPaths(const NodeReport& retest, const NodeReport& earlier) {
  return std::ranges::all_of(earlier.paths, [&](const NetworkPath& path) {
    return !path.is_bad || !path.to_island.empty() || MendsPath(retest, path);
  });
}

// Whether `retest` was at least as thorough as `earlier`, on the same devices.
bool Covers(const NodeReport& retest, const NodeReport& earlier) {
  return retest.complete && retest.platform == earlier.platform && retest.level >= earlier.level &&
         retest.burn_in_ns >= earlier.burn_in_ns && retest.memory_share >= earlier.memory_share &&
         HasSameCards(retest, earlier);
}

// Whether `retest` has run the program that showed `fault`, if one did, and for as long.
bool RerunsProgram(const ReportedResult& retest, const ReportedResult& fault) {
  const auto& [now, then] = std::pair(retest.check->replay, fault.check->replay);
  return !then || (now && now->program == then->program &&
                   retest.report->program_ns >= fault.report->program_ns);
}

// Whether `retest` clears `fault`. Both are results of one check, on one card or node.
bool Clears(const ReportedResult& retest, const ReportedResult& fault) {
  const StoredCheck& now = *retest.check;
  const StoredCheck& then = *fault.check;
  if (now.fails || now.unsettled || SameLaunch(*retest.report, *fault.report)) return false;
  // A path's result does not depend on the level or the cards.
  if (then.Is(Check::kNetworkPath) && !fault.report->paths.empty())
    return RetestsBadPaths(*retest.report, *fault.report);
  if (!Covers(*retest.report, *fault.report) || !RerunsProgram(retest, fault)) return false;
  // The same wrong results are no cure, though its siblings may now share them.
  if (then.replay && !then.replay->digests.empty() && now.replay->digests == then.replay->digests)
    return false;
  if (then.Is(Check::kXid) && fault.report->read_kernel_log && !retest.report->read_kernel_log)
    return false;
  if (!std::isnan(then.limit)) {
    const bool replaces_limit =
        now.has_own_limit || (then.has_own_limit && retest.report->has_limits);
    const bool has_newer_limit = then.Is(Check::kDeviceCount)
                                     ? retest.report->expects_devices
                                     : replaces_limit && now.status == CheckStatus::kPass;
    return has_newer_limit || IsAsGood(now, then.limit);
  }
  if (now.status == CheckStatus::kPass) return true;
  // What failed only under --strict may since have been waived.
  if (then.status != CheckStatus::kFail) return now.waived || !now.applies;
  return now.status == CheckStatus::kWarn && now.value != then.value && IsAsGood(now, then.value);
}

// A figure is replaced only by a later measurement that covers as much.
bool KeepsFigure(const ReportedResult& old, const ReportedResult& next) {
  if (std::isnan(old.check->value) || next.check->unsettled) return false;
  if (next.check->status == CheckStatus::kSkip && std::isnan(next.check->value)) return true;
  return old.check->NeedsOtherDevices() && next.report->cards.size() < old.report->cards.size() &&
         !next.report->whole_node;
}

void AddResult(const ReportedResult& result, bool may_clear, Record& record) {
  const StoredCheck& check = *result.check;
  std::erase_if(record.faults, [&](const ReportedResult& fault) {
    if (fault.check->name != check.name || !may_clear) return false;
    // A repeated fault replaces the older one if it needs at least as strong a retest.
    // The floors and paths of a network differ from launch to launch, so its faults never repeat.
    const bool repeats = check.fails && check.status >= fault.check->status &&
                         std::isnan(check.limit) == std::isnan(fault.check->limit) &&
                         (!check.remembered || fault.check->remembered) &&
                         !check.Is(Check::kNetwork) && !check.Is(Check::kNetworkPath);
    return repeats ? Covers(*result.report, *fault.report) && RerunsProgram(result, fault)
                   : Clears(result, fault);
  });
  if (check.fails) record.faults.push_back(result);

  const auto [entry, fresh] = record.latest_results.try_emplace(check.name, result);
  const ReportedResult& old = entry->second;
  const bool stays_unsettled =
      old.check->unsettled &&
      (SameLaunch(*old.report, *result.report) || old.report->platform != result.report->platform);
  if (!fresh && may_clear && !stays_unsettled && !KeepsFigure(old, result)) entry->second = result;
}

// Every report repeats what the node's record still holds, so a later one speaks for all of that.
void ForgetRemembered(const NodeReport& report, Record& record) {
  const StoredCheck* const kept = report.Find(Check::kRecord);
  if (kept == nullptr || kept->status != CheckStatus::kPass || !report.complete) return;
  std::erase_if(record.faults, [&](const ReportedResult& fault) {
    return fault.check->remembered && fault.report->host == report.host &&
           fault.report->platform == report.platform && !SameLaunch(report, *fault.report);
  });
}

std::string KeyOf(const NodeReport& report, const StoredCard& card) {
  return card.uuid.empty() ? fmt::format("{} {}:{}", report.host, report.platform, card.ordinal)
                           : card.uuid;
}

// How the cards of a report differ from those that its node was known to have.
struct CardChanges {
  CardChanges(const NodeReport& report, const FleetNode& node, const Fleet& fleet) {
    std::set<std::string> present;
    for (const StoredCard& card : report.cards) {
      if (!node.cards.contains(*present.insert(KeyOf(report, card)).first)) added.push_back(&card);
    }
    for (const std::string& key : node.cards) {
      if (!present.contains(key) && fleet.cards.at(key).report->platform == report.platform)
        absent.push_back(key);
    }
  }

  std::vector<const StoredCard*> added;
  std::vector<std::string> absent;
};

// Nobody swaps every card of a machine within minutes, or swaps them all back.
bool IsNamesake(const NodeReport& report, const CardChanges& changes, const Fleet& fleet) {
  if (!report.whole_node || changes.added.empty() || changes.added.size() < report.cards.size() ||
      changes.absent.empty())
    return false;
  const auto was_just_seen = [&](const std::string& key) {
    const NodeReport& other = *fleet.cards.at(key).report;
    return other.whole_node && other.host == report.host &&
           report.time.first - other.time.first < kQuickestCardSwap;
  };
  const auto is_back = [&](const StoredCard* card) {
    const auto known = fleet.cards.find(KeyOf(report, *card));
    return known != fleet.cards.end() && known->second.host() == report.host;
  };
  return std::ranges::any_of(changes.absent, was_just_seen) ||
         std::ranges::all_of(changes.added, is_back);
}

// Forgets the cards that have a new one in their place, and notes those that have none.
void FollowReplacements(const NodeReport& report, CardChanges changes, FleetNode& node,
                        const Fleet& fleet) {
  // The instances of a partitioned GPU share its address, and ranks may each have one.
  std::erase_if(changes.absent, [&](const std::string& key) {
    return SameLaunch(*fleet.cards.at(key).report, report);
  });
  std::set<const StoredCard*> spares(changes.added.begin(), changes.added.end());
  std::erase_if(changes.absent, [&](const std::string& key) {
    const std::string& slot = fleet.cards.at(key).card->pci_address;
    const auto successor = std::ranges::find(changes.added, slot, &StoredCard::pci_address);
    if (slot.empty() || successor == changes.added.end()) return false;
    spares.erase(*successor);
    node.cards.erase(key);
    node.vanished.erase(key);
    return true;
  });
  if (!report.whole_node) return;

  const bool count_is_meant = report.expects_devices && report.cards.size() == report.node_devices;
  node.vanished.clear();
  for (size_t i = 0; i < changes.absent.size(); ++i) {
    if (i < spares.size() || count_is_meant) {
      node.cards.erase(changes.absent[i]);
    } else {
      node.vanished.insert(changes.absent[i]);
    }
  }
}

void AddReplay(const ReportedResult& result, FleetCard& card) {
  const ReplayFacts& facts = *result.check->replay;
  std::erase_if(card.replays, [&](const ReportedResult& earlier) {
    return earlier.check->replay->program == facts.program &&
           earlier.check->replay->group == facts.group;
  });
  card.replays.push_back(result);
}

void AddReport(const NodeReport& report, bool is_future, Fleet& fleet) {
  FleetNode& node = fleet.nodes[report.host];
  const CardChanges changes(report, node, fleet);
  node.has_namesake = node.has_namesake || IsNamesake(report, changes, fleet);
  if (!is_future && !node.has_namesake) FollowReplacements(report, changes, node, fleet);
  if (is_future) node.from_future = &report;
  if (!is_future) fleet.newest_date = report.time.first;
  node.newest = &report;
  node.reports.push_back(&report);
  if (!is_future) ForgetRemembered(report, node);

  std::map<int, FleetCard*> by_ordinal;
  for (const StoredCard& stored : report.cards) {
    const std::string key = KeyOf(report, stored);
    FleetCard& card = fleet.cards[key];
    if (!is_future) ForgetRemembered(report, card);
    card.card = &stored;
    card.report = &report;
    node.cards.insert(key);
    node.vanished.erase(key);
    by_ordinal[stored.ordinal] = &card;
  }
  for (const StoredCheck& check : report.checks) {
    if (const auto card = by_ordinal.find(check.device); card != by_ordinal.end()) {
      AddResult({&check, &report}, !is_future, *card->second);
      if (check.replay && !check.replay->digests.empty())
        AddReplay({&check, &report}, *card->second);
    } else {
      AddResult({&check, &report}, !is_future && !node.has_namesake, node);
    }
  }
}

}  // namespace

bool SameLaunch(const NodeReport& a, const NodeReport& b) {
  // A launcher's job numbers come round again, but not within a day on one node.
  constexpr int64_t kDay = 86'400;
  if (a.host != b.host || std::abs(a.time.first - b.time.first) >= kDay) return false;
  return (!a.job.empty() && a.job == b.job) || (IsSibling(a, b) && IsSibling(b, a));
}

bool MendsPath(const NodeReport& retest, const NetworkPath& bad) {
  return std::ranges::any_of(retest.paths, [&](const NetworkPath& path) {
    return std::minmax(path.from, path.to) == std::minmax(bad.from, bad.to) && !path.is_bad &&
           path.bytes_per_second > 0 && path.bytes_per_second >= bad.floor;
  });
}

std::string DescribeRetest(const NetworkPath& bad) {
  return fmt::format(
      "a check with --network in which {} and {} reach {}, as when they are its only ranks",
      bad.from, bad.to, FormatByteRate(bad.floor));
}

std::string DescribeRetest(const ReportedResult& fault) {
  const NodeReport& report = *fault.report;
  const StoredCheck& check = *fault.check;
  const auto path = std::ranges::find(report.paths, true, &NetworkPath::is_bad);
  if (check.Is(Check::kNetworkPath) && path != report.paths.end()) return DescribeRetest(*path);
  std::string flags =
      "--platform " + report.platform +
      (report.level == kPassiveLevel ? " --passive" : fmt::format(" --level {}", report.level));
  if (check.Is(Check::kNetwork) || check.Is(Check::kNetworkPath)) flags += " --network";
  if (check.replay)
    flags += ", the same --program and --duration " +
             SpellDuration(std::llround(std::min(report.program_ns, 1e18)));
  else if (report.burn_in_ns > 0)
    flags += " --duration " + SpellDuration(std::llround(std::min(report.burn_in_ns, 1e18)));
  if (report.memory_share > 0)
    flags += fmt::format(" --memory-share {:g}%", 100 * report.memory_share);
  if (check.Is(Check::kNetwork) && !std::isnan(check.limit)) {
    flags += ", at " + FormatByteRate(check.limit) + " or more";
  } else if (!std::isnan(check.limit)) {
    flags += check.Is(Check::kDeviceCount) ? " and --expect-devices" : " and --limits";
  }
  if (check.Is(Check::kXid) && report.read_kernel_log)
    flags += ", and the right to read the kernel's log";
  return fmt::format("a retest of the same devices that passes this check, with {}", flags);
}

const ReportedResult* Record::Latest(Check check) const {
  const auto found = latest_results.find(KindOf(check).name);
  return found == latest_results.end() ? nullptr : &found->second;
}

std::optional<double> FleetCard::Figure(Check check) const {
  const ReportedResult* const latest = Latest(check);
  if (latest == nullptr || !(latest->check->value > 0)) return std::nullopt;
  return latest->check->value;
}

Fleet MergeReports(std::vector<NodeReport>& reports, int64_t now) {
  std::ranges::stable_sort(reports, {}, &NodeReport::time);
  Fleet fleet;
  for (const NodeReport& report : reports)
    AddReport(report, report.time.first > now + kClockSkew, fleet);
  std::erase_if(fleet.cards, [&](const auto& entry) {
    return !fleet.nodes.at(entry.second.host()).cards.contains(entry.first);
  });
  return fleet;
}

}  // namespace xla_dev::check

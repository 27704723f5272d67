#include "reports/check/fleet/fleet.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace xla_dev::check {
namespace {

constexpr int64_t kClockSkew = int64_t{5} * 60;
constexpr int64_t kQuickestCardSwap = int64_t{15} * 60;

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
    return repeats ? Covers(*result.report, *fault.report) : Clears(result, fault);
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
    } else {
      AddResult({&check, &report}, !is_future && !node.has_namesake, node);
    }
  }
}

}  // namespace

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

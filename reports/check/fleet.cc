#include "reports/check/fleet.h"

#include <algorithm>

#include "base/status.h"

namespace xla_dev {
namespace {

bool SameLaunch(const NodeReport& a, const NodeReport& b) {
  // A launcher's job numbers come round again, but not within a day on one node.
  constexpr int64_t kDay = 86'400;
  return !a.job.empty() && a.job == b.job && a.host == b.host &&
         std::abs(a.time.first - b.time.first) < kDay;
}

// A retest clears a failure only by running that check again.
void Supersede(Standings& standings, const StoredCheck& check, const NodeReport& report) {
  const auto [entry, fresh] = standings.try_emplace(check.name, Standing{&check, &report});
  const StoredCheck& old = *entry->second.check;
  const bool says_nothing = check.status == CheckStatus::kSkip && std::isnan(check.value);
  const bool keeps_failure = old.fails && !check.fails && SameLaunch(*entry->second.report, report);
  if (fresh || keeps_failure || (says_nothing && old.status == CheckStatus::kFail)) return;
  entry->second = {&check, &report};
}

std::string KeyOf(const NodeReport& report, const StoredCard& card) {
  return card.uuid.empty() ? fmt::format("{} {}:{}", report.host, report.platform, card.ordinal)
                           : card.uuid;
}

// Forgets the cards that `report` shows to have left the node.
void DropReplaced(const NodeReport& report, FleetNode& node, const Fleet& fleet) {
  std::erase_if(node.cards, [&](const std::string& key) {
    const FleetCard& old = fleet.cards.at(key);
    if (old.report->platform != report.platform) return false;
    const bool slot_is_seen =
        !old.card->pci_address.empty() &&
        std::ranges::count(report.cards, old.card->pci_address, &StoredCard::pci_address) > 0;
    // The instances of a partitioned GPU share its address, and ranks may each have one.
    return (report.whole_node || slot_is_seen) && !SameLaunch(*old.report, report);
  });
}

}  // namespace

std::optional<double> FleetCard::Figure(std::string_view check) const {
  const auto found = standings.find(check);
  if (found == standings.end() || !(found->second.check->value > 0)) return std::nullopt;
  return found->second.check->value;
}

Fleet MergeReports(std::vector<NodeReport>& reports) {
  std::ranges::stable_sort(reports, {}, &NodeReport::time);
  Fleet fleet;
  for (const NodeReport& report : reports) {
    FleetNode& node = fleet.nodes[report.host];
    node.newest = &report;
    node.level = std::max(node.level, report.level);
    DropReplaced(report, node, fleet);
    std::map<int, FleetCard*> by_ordinal;
    for (const StoredCard& stored : report.cards) {
      FleetCard& card = fleet.cards[KeyOf(report, stored)];
      card.card = &stored;
      card.report = &report;
      node.cards.insert(KeyOf(report, stored));
      by_ordinal[stored.ordinal] = &card;
    }
    for (const StoredCheck& check : report.checks) {
      const auto card = by_ordinal.find(check.device);
      Supersede(card == by_ordinal.end() ? node.standings : card->second->standings, check, report);
    }
  }

  for (const auto& [host, node] : fleet.nodes) {
    const auto moved = std::ranges::find_if(node.cards, [&, &here = host](const std::string& key) {
      return fleet.cards.at(key).host() != here;
    });
    if (moved == node.cards.end()) continue;
    fleet.warnings.push_back(
        fmt::format("{} was last seen in {}, so the report of {} is out of date.", *moved,
                    fleet.cards.at(*moved).host(), host));
  }
  std::erase_if(fleet.cards, [&](const auto& entry) {
    return !fleet.nodes.at(entry.second.host()).cards.contains(entry.first);
  });
  return fleet;
}

}  // namespace xla_dev

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reports/check/node_reports.h"

// What a fleet's reports say of each card and node today.
namespace xla_dev {

// The result of each check that still stands, by the check's name.
struct Standing {
  const StoredCheck* check;
  const NodeReport* report;
};
using Standings = std::map<std::string_view, Standing>;

struct FleetCard {
  const std::string& host() const { return report->host; }

  // Nothing if it was never measured.
  std::optional<double> Figure(std::string_view check) const;

  const StoredCard* card;
  const NodeReport* report;  // The newest that has it.
  Standings standings;
};

struct FleetNode {
  Standings standings;          // Of the checks that are not a device's.
  std::set<std::string> cards;  // Those it had when last checked, by their keys.
  const NodeReport* newest = nullptr;
  int level = 0;  // The highest that it has been through.
};

// It points into the reports that it was made from.
struct Fleet {
  std::map<std::string, FleetNode> nodes;  // By host.
  std::map<std::string, FleetCard> cards;  // By UUID, or without one by host and ordinal.
  std::vector<std::string> warnings;
};

// Sorts `reports` by age.
Fleet MergeReports(std::vector<NodeReport>& reports);

}  // namespace xla_dev

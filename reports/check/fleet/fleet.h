#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/btree_map.h>

#include "reports/check/fleet/node_reports.h"

// What many reports of `check` together say of each card and node today.
namespace xla_dev::check {

// A check's result, in the report that has it.
struct ReportedResult {
  const StoredCheck* check;
  const NodeReport* report;
};

// Whether two reports come from ranks that one launch ran on the same host.
bool SameLaunch(const NodeReport& a, const NodeReport& b);

// Describes the retest that would clear a fault, with its flags. Only a retest that could have
// found the fault again clears it.
std::string DescribeRetest(const ReportedResult& fault);
std::string DescribeRetest(const NetworkPath& bad);

// Whether `retest` measured the two hosts of `bad` together, and reached the floor they missed.
bool MendsPath(const NodeReport& retest, const NetworkPath& bad);

// What is known of one card, or of a node apart from its cards.
struct Record {
  // Null if no report has had the check.
  const ReportedResult* Latest(Check check) const;

  // The latest result of each check, by the check's name.
  absl::btree_map<std::string_view, ReportedResult> latest_results;
  std::vector<ReportedResult> faults;  // The faults that no retest has cleared, oldest first.
};

struct FleetCard : Record {
  const std::string& host() const { return report->host; }
  // The check's latest value, or nullopt if it was never measured.
  std::optional<double> Figure(Check check) const;

  const StoredCard* card = nullptr;
  const NodeReport* report = nullptr;  // The newest report that lists the card.
  // Its latest results with digests, one for each program and software, the oldest first.
  std::vector<ReportedResult> replays;
};

struct FleetNode : Record {
  std::set<std::string> cards;             // Keys of the cards that the node ought to have.
  std::set<std::string> vanished;          // Keys of cards that are gone and not replaced.
  std::vector<const NodeReport*> reports;  // The oldest first.
  const NodeReport* newest = nullptr;
  const NodeReport* from_future = nullptr;
  bool has_namesake = false;  // Several machines report under this host name.
};

// The state of every node and card. It points into the reports that it was made from.
struct Fleet {
  std::map<std::string, FleetNode> nodes;  // By host.
  std::map<std::string, FleetCard> cards;  // By UUID, or without one by host and ordinal.
  int64_t newest_date = 0;                 // The newest report's date, ignoring future dates.
};

// Sorts `reports` by age. Dates are in seconds since 1970.
Fleet MergeReports(std::vector<NodeReport>& reports, int64_t now);

}  // namespace xla_dev::check

#pragma once

#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/check/check_report.h"

// Reading many reports of `check`, and keeping only what a fleet is judged by.
namespace xla_dev::check {

// Names an extra check that the reader adds to each report. It fails if the run was cut short.
inline constexpr std::string_view kInterruption = "complete";

struct Explanation {
  std::string message;
  Advice advice;
};

struct StoredCheck {
  bool Is(Check check) const { return kind != nullptr && kind->id == check; }
  bool NeedsOtherDevices() const { return kind != nullptr && check::NeedsOtherDevices(kind->id); }

  std::string name;
  const CheckKind* kind = nullptr;  // Null for kInterruption, and for a later release's check.
  std::shared_ptr<const Explanation> explanation;  // Set only for a failed or unsettled check.
  std::shared_ptr<ReplayFacts> replay;             // Set only for a check of a program.
  double value = NAN;
  // The expected value, if a retest could expect less: the operator gave it, it counts the
  // devices, or it came from the other nodes of a network.
  double limit = NAN;
  int device = -1;  // -1 for a check of the whole node.
  CheckStatus status = CheckStatus::kSkip;
  bool fails = false;
  bool applies = true;
  bool waived = false;
  bool unsettled = false;
  bool remembered = false;
  bool has_own_limit = false;  // The operator gave `limit`.
};

struct StoredCard {
  int ordinal = 0;
  std::string uuid;  // Empty on the host platform.
  std::string pci_address;
  std::string name;
  std::string link;
  std::string driver;
  std::string serial;
};

struct NodeReport {
  // Returns null if the report has no such check.
  const StoredCheck* Find(Check check) const;

  std::string host;
  std::string platform;
  std::string job;                  // An id that the ranks of one launch share.
  std::pair<int64_t, double> time;  // The date in seconds, and the finish time to break ties.
  double started = 0;               // In seconds since 1970, or 0 if the report does not say.
  int level = 1;
  int rank = 0;
  int network_ranks = 0;  // 0 without --network.
  std::string island;     // As in NetworkPath.
  double burn_in_ns = 0;
  double program_ns = 0;    // 0 without --program.
  double memory_share = 0;  // 0 at level 1.
  bool complete = true;
  bool read_kernel_log = false;
  bool has_limits = false;
  bool expects_devices = false;
  size_t node_devices = 0;  // How many devices the node ought to have.
  bool whole_node = true;   // Whether the report covers all the node's devices.
  std::vector<StoredCard> cards;
  std::vector<StoredCheck> checks;
  std::vector<NetworkPath> paths;
  std::vector<LostRank> lost_ranks;
  std::vector<std::string> not_tested;
};

struct Unreadable {
  std::string path;
  std::string cause;
};

struct NodeReports {
  std::vector<NodeReport> reports;
  std::vector<Unreadable> unreadable;
  std::vector<std::string> files;  // The files that hold a report of `check`, or may.
  std::vector<std::string> warnings;
};

// Each path is a folder, a report, or a log with any number of reports in it. `own_files`, such as
// the list of hosts, may lie in such a folder without holding a report.
absl::StatusOr<NodeReports> ReadNodeReports(const std::vector<std::string>& paths,
                                            const std::vector<std::string>& own_files);

}  // namespace xla_dev::check

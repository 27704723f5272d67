#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reports/check/fleet_outliers.h"
#include "reports/document.h"
#include "reports/junit.h"
#include "reports/report.h"

namespace xla_dev {

// Something that keeps a host from being accepted.
struct FleetFinding {
  enum class Kind : uint8_t { kFailedCheck, kOutlier, kOddity, kMissing };

  Kind kind;
  std::string host;
  const FleetCard* card;  // Null if it is the node's.
  std::string name;
  std::string message;
  double value = 0;  // These two are an outlier's.
  double median = 0;
};

// It points into the fleet that it was made from.
struct FleetReport {
  Verdict verdict() const {
    return findings.empty() && unreadable.empty() ? Verdict::kPass : Verdict::kFail;
  }

  RunContext context;
  size_t reports = 0;
  size_t cards = 0;
  std::set<std::string> hosts;  // Those that reported.
  std::vector<HardwareGroup> groups;
  std::vector<FleetFinding> findings;
  std::vector<Unreadable> unreadable;
  // As the list of expected hosts spells them. A name that is unsafe in a command is left out.
  std::vector<std::string> bad_hosts;
  std::vector<std::string> warnings;
};

// `expected` is empty if the operator gave no list.
FleetReport JudgeFleet(const NodeReports& read, const Fleet& fleet,
                       const std::vector<std::string>& expected);

std::string RenderJson(const FleetReport& report);
Document MakeDocument(const FleetReport& report);
std::vector<JunitCase> MakeJunitCases(const FleetReport& report);

}  // namespace xla_dev

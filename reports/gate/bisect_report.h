#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/formats/exports.h"
#include "reports/model/chart.h"
#include "reports/profile/explanation.h"

namespace xla_dev::gate {

inline constexpr const char* kBisectKind = "bisect";

// A release as it is, or the start of a commit's hash.
std::string ShortVersion(const std::string& version);

// A setting of XLA's flags that makes a release faster, with results that agree.
struct FlagGain {
  bool operator==(const FlagGain&) const = default;

  std::string flags;
  double speed = 1;       // Over that of the default flags.
  bool restores = false;  // The program is as fast again as before the step.
};

// A change of one benchmark's time between two versions, which are releases or commits.
struct VersionStep {
  std::string benchmark;
  std::string before;
  std::string after;
  std::vector<std::string> skipped;  // The versions between the two, which could not be measured.
  double ratio = 1;                  // The time after over the time before.
  std::optional<double> low;
  std::optional<double> high;
  double before_ns = 0;
  int64_t pairs = 0;
  profile::Explanation explanation;
  bool was_profiled = false;
  std::string summary;  // The first line of a commit's message.
  std::vector<std::string> changed_files;
  bool flags_were_tried = false;
  std::optional<FlagGain> fastest_flags;
};

struct SkippedVersion {
  std::string version;
  std::string reason;
};

struct BisectReport {
  static constexpr ReportTraits kTraits{.kinds = {kBisectKind}};
  static absl::StatusOr<BisectReport> FromJson(const Json& json);

  Verdict verdict() const {
    return !steps.empty()     ? Verdict::kFail
           : problems.empty() ? Verdict::kPass
                              : Verdict::kInconclusive;
  }
  Conclusion conclusion() const { return ConclusionOf(verdict()); }

  RunContext context;
  std::vector<std::string> versions;  // The whole range, the oldest first.
  std::vector<std::string> tried;     // Those that were installed or built, in that order.
  std::vector<VersionStep> steps;     // The slowdowns, the oldest first.
  std::vector<VersionStep> speedups;
  std::vector<SkippedVersion> skipped;
  std::vector<std::string> problems;  // What was not settled.
  std::vector<std::string> warnings;
  std::string bug_report;  // The folder, if one was written.
};

std::string RenderJson(const BisectReport& report);
Document MakeDocument(const BisectReport& report);
std::vector<Chart> MakeCharts(const BisectReport& report);
std::vector<Reading> MakeReadings(const BisectReport& report);
Sheet MakeSheet(const BisectReport& report);
std::vector<JunitCase> MakeJunitCases(const BisectReport& report);

}  // namespace xla_dev::gate

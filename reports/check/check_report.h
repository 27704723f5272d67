#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reports/check/check_kind.h"
#include "reports/formats/exports.h"
#include "reports/model/chart.h"
#include "reports/model/context.h"
#include "reports/model/document.h"
#include "xla_dev/base/advice.h"

namespace xla_dev::check {

enum class CheckStatus : uint8_t { kPass, kSkip, kWarn, kFail };

const char* NameOf(CheckStatus status);

// How much of the free memory level 2 tests by default. The rest of the host's memory, or of a
// device that others use, is not ours to take.
inline constexpr double kUsualMemoryShare = 0.9;
inline constexpr double kSharedMemoryShare = 0.25;

// The sources of an expected value that the operator gave.
inline constexpr const char* kLimitsSource = "--limits";
inline constexpr const char* kDeviceCountSource = "--expect-devices";

// What a result of `check --program` has for comparing it with others, and for repeating it.
struct ReplayFacts {
  std::string
      program;  // A checksum of the program, its inputs and the steps. Empty for other checks.
  std::string group;    // The model and the software. Only within a group must results agree.
  std::string digests;  // As RoundDigests spells them. Empty unless every round gave the same.
  int devices = 1;      // How many ran it together.
  int64_t sets = 0;     // How many such sets of the group this check has compared.
  int64_t rounds = 0;
  double checking_share = 0;  // Of the devices' time.
};

// What a lone device's program leaves untested.
inline constexpr const char* kNoSiblingsGap =
    "whether a device is always wrong in the same way, which takes its siblings or xla-dev fleet";

struct CheckResult {
  static CheckResult NotApplicable(Check check, std::string reason) {
    return {.id = check, .message = std::move(reason), .applies = false};
  }

  const CheckKind& kind() const { return KindOf(id); }
  std::string name() const { return NameOf(id); }

  // Whether the result keeps the machine from passing.
  bool Fails(bool strict) const {
    return status == CheckStatus::kFail ||
           (strict && status != CheckStatus::kPass && applies && !waived && !excused);
  }

  // Whether the result keeps the machine from passing without being a failure.
  bool Unsettled() const { return unsettled && !waived; }

  Check id = Check::kDriver;
  CheckStatus status = CheckStatus::kSkip;
  std::string message;
  Advice advice;
  std::optional<double> value;
  std::optional<double> expected;
  std::string source;   // Where the expected value came from.
  bool applies = true;  // False for a skip that leaves nothing unknown.
  bool waived = false;
  bool unsettled = false;  // Something that this level should have tested is still unknown.
  // The result is unsettled for an outside reason, such as another failure or a recent boot, so
  // --strict does not make a failure of it.
  bool excused = false;
  bool lacks_log = false;   // The check was skipped because the kernel's log could not be read.
  bool remembered = false;  // The result comes from an earlier check, through the node's record.
  // The failure comes from the circumstances, such as other work or the installation, so the node's
  // record does not keep it.
  bool circumstantial = false;
  std::optional<int> device;  // Unset for a check of the whole node.
  ReplayFacts replay;
};

struct CheckedDevice {
  int ordinal = 0;
  std::string uuid;
  std::string headline;
};

struct PeerCopy {
  int from = 0;
  int to = 0;
  bool direct = false;
  double bytes_per_second = 0;
  double nvlink_bytes_per_second = 0;  // What the NVLinks between the two can carry.
  std::string error;                   // Empty if the data arrived whole.
};

// One stretch of a burn-in.
struct BurnInPoint {
  int device = 0;
  double seconds = 0;  // Time since the burn-in began.
  double flops_per_second = 0;
  std::optional<double> celsius;
  std::optional<double> watts;
  std::optional<double> megahertz;
};

// The best all-reduce rate between two hosts.
struct NetworkPath {
  std::string from;
  std::string to;
  double bytes_per_second = 0;  // 0 unless the data arrived whole.
  double floor = 0;
  bool is_bad = false;  // Both hosts do well with others, and not with each other.
  // The island of `to`, if it is not that of `from`. An island is a set of a team's ranks that
  // reach each other at full speed.
  std::string to_island;
};

// A rank that did not come to a check of the network, or stopped answering.
struct LostRank {
  int rank = 0;
  std::string host;  // Empty if the host is not known.
};

struct CheckReport {
  static constexpr ReportTraits kTraits{.kinds = {kCheckKind}, .is_of_one_host = true};
  static absl::StatusOr<CheckReport> FromJson(const Json& json);

  Verdict verdict() const;
  Conclusion conclusion() const {
    return std::max(ConclusionOf(verdict()),
                    program_error.empty() ? Conclusion::kSound : Conclusion::kBadInput);
  }

  // True for `check --plugin`, which does not test hardware.
  bool of_plugin() const { return !FactText(context.settings, "plugin_path").empty(); }

  // Why the check did not complete.
  std::string DescribeInterruption() const;

  // "cuda:2", "node" or "plug-in".
  std::string Subject(const CheckResult& result) const;

  // Null for a check of the whole node.
  const CheckedDevice* DeviceOf(const CheckResult& result) const;

  // Adds the device to `devices` and to the context, whose platform must be set.
  void AddDevice(const Facts& device);

  RunContext context;
  int level = 1;
  bool strict = false;
  std::vector<CheckedDevice> devices;
  std::vector<CheckResult> checks;
  std::vector<PeerCopy> peers;
  std::vector<BurnInPoint> burn_in;
  std::vector<NetworkPath> paths;
  std::vector<LostRank> lost_ranks;
  std::vector<std::string> not_tested;
  std::string program_error;  // Why no device could run the program of --program.
};

std::string RenderJson(const CheckReport& report);
// A single line survives being mixed with the output of other ranks or pods.
std::string RenderJsonLine(const CheckReport& report);

Document MakeDocument(const CheckReport& report);
std::vector<Chart> MakeCharts(const CheckReport& report);
std::vector<Reading> MakeReadings(const CheckReport& report);
Sheet MakeSheet(const CheckReport& report);
std::vector<JunitCase> MakeJunitCases(const CheckReport& report);

// One line for a scheduler, with the gravest finding first: "xid79 cuda:1 ...". It has no character
// that means something to a shell.
std::string RenderOneLine(const CheckReport& report);

// The start of RenderOneLine's line. `device` is empty for a check of the whole node.
std::string DrainReason(const std::string& check, std::optional<double> value,
                        const std::string& device, const std::string& message);

// For the textfile collector of Prometheus's node_exporter.
std::string RenderPrometheus(const CheckReport& report, const std::string& run);

}  // namespace xla_dev::check

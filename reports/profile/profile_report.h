#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/formats/exports.h"
#include "reports/model/chart.h"
#include "reports/profile/explanation.h"

// What `profile` writes. Every time is in seconds.
namespace xla_dev::profile {

inline constexpr const char* kProfileKind = "profile";

struct Loss {
  LossCause cause = LossCause::kRecompile;
  double seconds = 0;  // What the cure would save.
  SourceLine source;
  std::string evidence;
  std::string advice;
};

// A cause that could not be looked for.
struct Gap {
  LossCause cause = LossCause::kRecompile;
  std::string reason;
};

// Each moment counts once: as the device's while the device has work, and otherwise as the host's.
struct Division {
  // Each part with its name. The last is what is not accounted for.
  std::vector<std::pair<const char*, double>> Parts() const;

  double wall = 0;
  double importing = 0;
  double tracing = 0;  // With lowering.
  double compiling = 0;
  double device = 0;
  double host = 0;
  double recording = 0;    // xla-dev's own work on the script's thread.
  double collectives = 0;  // The part of `device` that goes to operations with other ranks.
};

struct ProgramTotal {
  std::string name;
  double calls = 0;
  double seconds = 0;
};

struct OperationTotal {
  std::string program;
  std::string name;
  std::string kind;
  std::string shape;
  double seconds = 0;
  SourceLine source;
  double count = 0;
  double flops = 0;  // These two are of all `count` runs, and 0 if they are not known.
  double bytes = 0;
};

struct LiveArray {
  double bytes = 0;
  std::string shape;
  SourceLine source;
  std::string program;  // Empty for an array that the script holds.
  int64_t count = 1;    // How many such arrays `bytes` is of.
};

// A call or an operation on the timeline of a few steps.
struct Moment {
  std::string lane;
  std::string name;
  double start = 0;
  double end = 0;
};

struct ProfileReport {
  static constexpr ReportTraits kTraits{.kinds = {kProfileKind}, .charts_come_last = true};
  static absl::StatusOr<ProfileReport> FromJson(const Json& json);

  // A pass means that the script succeeded, every cause was looked for, and none was found.
  Verdict verdict() const {
    if (!findings.empty() || !out_of_memory.empty()) return Verdict::kFail;
    return gaps.empty() && context.complete ? Verdict::kPass : Verdict::kInconclusive;
  }
  // A loss is advice, and the exit status is the script's.
  static Conclusion conclusion() { return Conclusion::kSound; }

  RunContext context;
  std::string subject;  // The command, or the file of a capture.
  std::string ending;   // How the command ended, unless it exited with 0.
  std::optional<int> rank;
  int ranks = 0;  // How many the launcher has started.
  Division time;
  std::vector<Loss> findings;  // This list and the next three have the largest first.
  std::vector<ProgramTotal> programs;
  std::vector<OperationTotal> operations;
  std::vector<LiveArray> arrays;  // At the peak of memory.
  double peak_memory = 0;
  std::string out_of_memory;  // JAX's message, with the line that got it.
  double peak_flops = 0;      // These two are what the device can do in a second, or 0.
  double peak_bytes = 0;
  std::vector<Moment> timeline;
  Ledger ledger;
  std::vector<Gap> gaps;
  std::vector<std::string> saved;  // The folders that --save wrote.
  std::vector<std::string> warnings;
};

std::string RenderJson(const ProfileReport& report);
Document MakeDocument(const ProfileReport& report);
std::vector<Chart> MakeCharts(const ProfileReport& report);
std::vector<Reading> MakeReadings(const ProfileReport& report);
Sheet MakeSheet(const ProfileReport& report);
std::vector<JunitCase> MakeJunitCases(const ProfileReport& report);

// Names the rank that the others wait for. Nothing unless these are several ranks' reports.
std::optional<Document> DescribeTogether(std::span<const ProfileReport* const> reports);

}  // namespace xla_dev::profile

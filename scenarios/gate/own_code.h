#pragma once

#include <set>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "scenarios/gate/checkouts.h"
#include "system/filter.h"

// Whether each side of a gate runs its own code, by the files that its program was seen to read.
namespace xla_dev::gate {

struct TracedRun {
  std::string role;     // The start of an error about this run.
  std::string program;  // The command's first word.
  std::set<std::string> files;
  bool is_whole = true;  // Every benchmark that runs without a tracer ran with one.
};

struct CodeEvidence {
  BothSides<TracedRun> runs;
  bool is_compared = false;  // Some benchmark of the program runs on both sides.
  Period new_build;          // When NEW was built, and when it ran. Each came after BASE's turn.
  Period new_run;
};

// Whether BASE's run used code outside its checkout that a run wrote, as `cargo run` may.
bool BuildsAsItRuns(const Checkouts& checkouts, const CodeEvidence& evidence);

// An error names a file that both sides would use, and the cure. The user has vouched for the files
// that `may_share` keeps. Otherwise gives whether the sides of a compared program read files of the
// same names and contents from their checkouts, so that the change cannot have reached it.
absl::StatusOr<bool> CheckOwnCode(const Checkouts& checkouts, const CodeEvidence& evidence,
                                  const std::vector<Filter>& may_share);

// As CheckOwnCode for the two builds, which must not take an edited source from elsewhere.
absl::Status CheckBuilds(const Checkouts& checkouts, const BothSides<TracedRun>& builds,
                         const std::vector<Filter>& may_share);

}  // namespace xla_dev::gate

#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/gate/policy.h"
#include "reports/history/runs.h"
#include "system/filter.h"

namespace xla_dev::gate {

// The runs of a history, each benchmark by the metric that the policy gives it.
struct NightlyRuns {
  // A benchmark that a run has, and did not measure.
  struct Gap {
    size_t subject;
    bool failed;  // Otherwise it was skipped.
    std::string message;
  };

  std::vector<history::Subject> subjects;
  std::vector<Terms> terms;  // For each subject.
  std::vector<history::Run> runs;
  std::map<std::string, std::vector<Gap>> gaps;  // By the run's file.
  std::vector<std::string> files;                // All that hold a run, with copies.
  std::vector<std::string> warnings;
};

// Reads every run in and below `paths`, and keeps one value of each benchmark. A file that is
// damaged is an error.
absl::StatusOr<NightlyRuns> ReadNightlyRuns(const std::vector<std::string>& paths,
                                            const Policy& policy, const Filter& filter);

}  // namespace xla_dev::gate

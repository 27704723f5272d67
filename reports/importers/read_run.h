#pragma once

#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "reports/importers/run.h"
#include "reports/input/find_reports.h"
#include "reports/input/report_file.h"

// The one way from files to runs, for `compare`, `history` and `report`.
namespace xla_dev {

// Parses a report of xla-dev's `bench`, or of another tool that docs/reference/files.md lists. Only
// github-action-benchmark's holds more than one run. An error gives the position, where there is
// one. A report of gate or compare gives FailedPrecondition.
absl::StatusOr<std::vector<StoredRun>> ParseRuns(const FoundReport& report);
absl::StatusOr<StoredRun> ParseRun(std::string text);

struct RunFiles {
  struct Damaged {
    std::string path;
    absl::Status error;  // The message names the file.
  };

  std::vector<std::string> paths;  // Every file that holds a run, copies included.
  std::vector<Damaged> damaged;    // The caller decides whether a damaged file is an error.
  std::vector<std::string> warnings;
};

// Reads on several threads, and calls `take` on this one, in the order of the files. Copies are
// left out, since they would look like runs that agree perfectly. Fails if there is no run.
absl::StatusOr<RunFiles> ForEachRun(const std::vector<std::string>& paths, size_t most_files,
                                    absl::FunctionRef<void(StoredRun)> take);

struct StoredRuns {
  std::string source;
  std::vector<StoredRun> runs;
  RunFiles files;
};

// Reads one side of a comparison: a file, or a folder of files. A damaged file is an error.
absl::StatusOr<StoredRuns> ReadRuns(const std::string& path);

}  // namespace xla_dev

#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/importers/run.h"
#include "reports/input/find_reports.h"
#include "reports/input/list_inputs.h"
#include "reports/input/report_file.h"

namespace xla_dev {

// A report of xla-dev's `bench` or of any Google Benchmark program, as JSON or CSV, or the JSON of
// hyperfine, pytest-benchmark or NVBench. An error gives the position, where there is one. It is
// FailedPrecondition for a report of gate or compare.
absl::StatusOr<StoredRun> ParseRun(const FoundReport& report);
absl::StatusOr<StoredRun> ParseRun(std::string text);

// The one run of a file, which has benchmarks. NotFound if the file may be left out.
absl::StatusOr<StoredRun> ReadRun(const InputFile& input);

// Decides which files of a set of runs count. A copy does not, since copies would look like runs
// that agree perfectly.
class RunFiles {
 public:
  // `read` is ReadRun's status. False if the file is left out.
  absl::StatusOr<bool> Add(const std::string& path, const absl::Status& read, size_t text_hash);
  // Fails if no file of `source` counts. Otherwise adds a warning for those left out.
  absl::Status Finish(const std::string& source, std::vector<std::string>& warnings) const;

  // All that hold a run, with copies.
  const std::vector<std::string>& paths() const { return paths_; }

 private:
  std::vector<std::string> paths_;
  std::map<size_t, std::string> path_by_hash_;
  LeftOutFiles left_out_;
};

struct StoredRuns {
  std::string source;
  std::vector<StoredRun> runs;
  std::vector<std::string> files;  // All that hold a report, with copies.
  std::vector<std::string> warnings;
};

// A file, or every report in and below a folder. One that cannot be read or is empty is an error.
absl::StatusOr<StoredRuns> ReadRuns(const std::string& path);

}  // namespace xla_dev

#pragma once

#include <functional>

#include "reports/any_report.h"

namespace xla_dev {

struct StoredReports {
  std::vector<AnyReport> reports;
  bool from_folder = false;  // Or from one file of many runs.
  std::vector<std::string> warnings;
};

// Gives each commit its place in git's order, or none at all.
using CommitRanker = std::function<history::KnownCommits(const std::vector<std::string>& commits)>;

// Each path is a report, or a folder with reports in and below it. One that cannot be read is an
// error. `keeps_json` fills in AnyReport::json.
absl::StatusOr<StoredReports> ReadReports(const std::vector<std::string>& paths, bool keeps_json,
                                          const CommitRanker& rank_commits = nullptr);

}  // namespace xla_dev

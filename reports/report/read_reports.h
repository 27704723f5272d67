#pragma once

#include "reports/any_report.h"

namespace xla_dev {

struct StoredReports {
  std::vector<AnyReport> reports;
  bool from_folder = false;
  std::vector<std::string> warnings;
};

// Each path is a report, or a folder with reports in and below it. One that cannot be read is an
// error. `keeps_json` fills in AnyReport::json.
absl::StatusOr<StoredReports> ReadReports(const std::vector<std::string>& paths, bool keeps_json);

}  // namespace xla_dev

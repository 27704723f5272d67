#pragma once

#include <absl/status/statusor.h>

#include "reports/importers/run.h"
#include "reports/input/find_reports.h"

namespace xla_dev {

absl::StatusOr<StoredRun> ParseJsonRun(const FoundReport& report);

}  // namespace xla_dev

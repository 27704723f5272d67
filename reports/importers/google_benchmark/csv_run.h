#pragma once

#include <string_view>

#include <absl/status/statusor.h>

#include "reports/importers/run.h"

namespace xla_dev {

// As Google Benchmark writes it, or as a spreadsheet saves it again.
absl::StatusOr<StoredRun> ParseCsvRun(std::string_view text);

}  // namespace xla_dev

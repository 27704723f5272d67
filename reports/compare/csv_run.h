#pragma once

#include <optional>
#include <string_view>

#include <absl/status/statusor.h>

#include "reports/compare/run.h"

namespace xla_dev {

// Where the line of column names begins, below whatever else a program printed.
std::optional<size_t> FindCsvHeader(std::string_view text);

// As Google Benchmark writes it, or as a spreadsheet saves it again.
absl::StatusOr<StoredRun> ParseCsvRun(std::string_view text, size_t header);

}  // namespace xla_dev

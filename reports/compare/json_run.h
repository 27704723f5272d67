#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "reports/compare/run.h"

namespace xla_dev {

// Where a report begins at or after `from`, among whatever else a program printed.
std::optional<size_t> FindJsonReport(std::string_view text, size_t from = 0);

absl::StatusOr<StoredRun> ParseJsonRun(std::string text, size_t start);

}  // namespace xla_dev

#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "reports/compare/run.h"

namespace xla_dev {

// `start` is where the report begins in `text`.
absl::StatusOr<StoredRun> ParseJsonRun(std::string text, size_t start);

}  // namespace xla_dev

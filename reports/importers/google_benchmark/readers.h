#pragma once

#include <span>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "reports/importers/run.h"
#include "reports/input/find_reports.h"

// Reading what Google Benchmark writes, which often is not quite JSON.
namespace xla_dev {

absl::StatusOr<StoredRun> ParseJsonRun(const FoundReport& report);

// As Google Benchmark writes it, or as a spreadsheet saves it again.
absl::StatusOr<StoredRun> ParseCsvRun(std::string_view text);

// Repairs strings that old versions left unescaped, and turns what is not finite into "". It moves
// no byte, so that an error's position holds.
void RepairJsonWords(std::span<char> text);

// Repairs numbers written under a locale or as "7%", and drops what the program printed between the
// rows.
std::string RepairJsonLines(std::string_view text);

}  // namespace xla_dev

#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/importers/run.h"
#include "reports/input/find_reports.h"

// Reading what Google Benchmark writes, which often is not quite JSON.
namespace xla_dev {

absl::StatusOr<StoredRun> ParseJsonRun(const FoundReport& report);

// Reads CSV as Google Benchmark writes it, or as a spreadsheet saves it again.
absl::StatusOr<StoredRun> ParseCsvRun(std::string_view text);

// Repairs strings that old versions left unescaped, and turns what is not finite into "". It moves
// no byte, so that an error's position holds.
void RepairJsonWords(std::span<char> text);

// From Google Benchmark's rows, of any age and format, to one sample a benchmark.

inline constexpr size_t kMostFigures = 1000;

// A row as it was written. What a file does not say keeps its default.
struct RawRow {
  // Stores a number under its key. Any key without a special meaning names a figure.
  void SetNumber(std::string_view key, double value);

  // Refuses a row that lacks what its kind must have, and puts its times in nanoseconds.
  absl::Status Finish();

  std::string name;
  std::string run_name;
  std::string run_type;
  std::string aggregate;
  std::string time_unit;
  std::pair<double, double> instance = {-1, -1};  // The family's index, and the index within it.
  double repetition = -1;
  double repetitions = 0;
  bool is_complexity = false;  // A BigO or RMS row.
  // The row has no time unit though the file has that column. Only an aggregate may lack one.
  bool lacks_unit = false;
  Sample sample;
};

// Repetitions are gathered, and aggregates are used only where a benchmark has nothing else.
absl::StatusOr<std::vector<std::pair<BenchmarkId, Sample>>> MergeRows(std::deque<RawRow> rows);

}  // namespace xla_dev

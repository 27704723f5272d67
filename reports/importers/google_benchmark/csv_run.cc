#include <algorithm>
#include <cmath>

#include <re2/re2.h>

#include "reports/importers/google_benchmark/readers.h"
#include "reports/input/csv_cells.h"
#include "reports/input/find_reports.h"
#include "system/text_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

bool IsTextColumn(std::string_view column) {
  return column.empty() || column == "name" || column == "time_unit" || column == "label" ||
         column == "error_occurred" || column == "error_message";
}

class CsvRunParser {
 public:
  CsvRunParser(std::string_view text, size_t header)
      : text_(text),
        header_(header),
        separator_(text[text.find_first_of(kCsvSeparators, header)]),
        numbers_(separator_) {}

  absl::StatusOr<StoredRun> Parse() {
    // The decimal mark is inferred from the whole file, so the rows are read twice.
    XLA_DEV_RETURN_IF_ERROR(ForEachRow([&](const CsvRecord& record) {
      for (size_t i = 0; i < std::min(record.cells.size(), columns_.size()); ++i) {
        if (!IsTextColumn(columns_[i])) numbers_.LearnFrom(record.cells[i]);
      }
      return absl::OkStatus();
    }));
    std::deque<RawRow> rows;
    XLA_DEV_RETURN_IF_ERROR(
        ForEachRow([&](const CsvRecord& record) { return Read(record, rows.emplace_back()); }));
    StoredRun run;
    XLA_DEV_ASSIGN_OR_RETURN(run.samples, MergeRows(std::move(rows)));
    return run;
  }

 private:
  absl::Status ForEachRow(absl::FunctionRef<absl::Status(const CsvRecord&)> take) {
    CsvReader reader(text_, header_, separator_);
    CsvRecord record;
    XLA_DEV_RETURN_IF_ERROR(reader.Next(record));
    columns_ = record.cells;
    for (std::string& column : columns_) {
      const std::string lower = Lowercase(column);
      if (IsTextColumn(lower) || lower.ends_with("_time") || lower.ends_with("s_per_second") ||
          lower == "iterations")
        column = lower;
    }
    while (!reader.done()) {
      XLA_DEV_RETURN_IF_ERROR(reader.Next(record));
      if (!IsRow(record)) continue;
      if (const absl::Status status = take(record); !status.ok()) {
        return Annotate(status, DescribePosition(text_, record.start));
      }
    }
    return absl::OkStatus();
  }

  // False for an empty record, and for a line that the program itself printed.
  bool IsRow(const CsvRecord& record) const {
    const std::vector<std::string>& cells = record.cells;
    const bool alone =
        std::all_of(cells.begin() + 1, cells.end(), std::mem_fn(&std::string::empty));
    if (alone && cells[0].empty()) return false;
    const bool too_short =
        std::ssize(cells) <= std::ranges::find(columns_, "real_time") - columns_.begin();
    return record.quoted || !record.ended || !(alone || too_short);
  }

  absl::Status Read(const CsvRecord& record, RawRow& row) const {
    const std::vector<std::string>& cells = record.cells;
    if (cells == columns_) {
      return InvalidArgument("a second report begins; keep each run in a file of its own");
    }
    for (size_t i = 0; i < cells.size(); ++i) {
      if (cells[i].empty()) continue;
      if (i >= columns_.size())
        return InvalidArgument("this row has more cells than there are columns");
      XLA_DEV_RETURN_IF_ERROR(Annotate(ReadCell(columns_[i], cells[i], row), columns_[i]));
    }
    // Spreadsheets translate "true", so a message without a time marks an error too.
    const bool timed = row.sample.Find("real_time") != nullptr;
    if (!timed && !row.sample.message.empty() && row.sample.measured()) {
      row.sample.state = Sample::State::kFailed;
    }
    if (timed && row.sample.state == Sample::State::kSkipped)
      row.sample.state = Sample::State::kMeasured;
    if (!record.ended && cells.size() < columns_.size() && row.sample.message.empty()) {
      return InvalidArgument("it ends in the middle of a row, so it was cut short");
    }
    row.lacks_unit = row.time_unit.empty() && std::ranges::count(columns_, "time_unit") > 0;
    return row.Finish();
  }

  absl::Status ReadCell(const std::string& column, const std::string& cell, RawRow& row) const {
    if (column == "name") row.name = WithoutFormulaGuard(cell);
    if (column == "label") row.sample.label = WithoutFormulaGuard(cell);
    if (column == "time_unit") row.time_unit = cell;
    if (column == "error_message") row.sample.message = cell;
    if (column == "error_occurred") {
      const std::string word = Lowercase(cell);
      if (word == "true" || word == "1") row.sample.state = Sample::State::kFailed;
      if (word == "false") row.sample.state = Sample::State::kSkipped;
    }
    if (IsTextColumn(column)) return absl::OkStatus();
    const absl::StatusOr<double> number =
        column == "iterations" ? numbers_.ParseWhole(cell) : numbers_.Parse(cell);
    // Somebody's own column of remarks does no harm, and a counter that is gated must be finite.
    if (!number.ok() && column.ends_with("_time")) return number.status();
    row.SetNumber(column, number.value_or(NAN));
    return absl::OkStatus();
  }

  const std::string_view text_;
  const size_t header_;
  const char separator_;
  CsvNumbers numbers_;
  std::vector<std::string> columns_;
};

}  // namespace

absl::StatusOr<StoredRun> ParseCsvRun(std::string_view text) {
  const size_t header = FindCsvHeader(text).value_or(0);
  XLA_DEV_ASSIGN_OR_RETURN(StoredRun run, CsvRunParser(text, header).Parse());
  // The library prints the date on a line of its own, before the columns.
  static const RE2 date_line(R"((?m)^"?(\d[\d/.-]{6,8}\d[T ]\d\d:\d\d[\d:.+Z-]*))");
  RE2::PartialMatch(std::string(text.substr(0, header)), date_line, &run.date);
  return run;
}

}  // namespace xla_dev

#include "reports/compare/csv_run.h"

#include <algorithm>
#include <cmath>

#include "base/input_file.h"
#include "base/status.h"
#include "base/text.h"
#include "reports/compare/row_folder.h"
#include "reports/csv_cells.h"

namespace xla_dev {
namespace {

constexpr const char* kSeparators = ",;\t|";

bool IsTextColumn(std::string_view column) {
  return column.empty() || column == "name" || column == "time_unit" || column == "label" ||
         column == "error_occurred" || column == "error_message";
}

class CsvRunParser {
 public:
  CsvRunParser(std::string_view text, size_t header)
      : text_(text),
        header_(header),
        separator_(text[text.find_first_of(kSeparators, header)]),
        numbers_(separator_) {}

  absl::StatusOr<StoredRun> Parse() {
    // A number is read by the habits of the whole file, so the rows are gone through twice.
    RETURN_IF_ERROR(ForEachRow([&](const CsvRecord& record) {
      for (size_t i = 0; i < std::min(record.cells.size(), columns_.size()); ++i) {
        if (!IsTextColumn(columns_[i])) numbers_.LearnFrom(record.cells[i]);
      }
      return absl::OkStatus();
    }));
    std::deque<RawRow> rows;
    RETURN_IF_ERROR(
        ForEachRow([&](const CsvRecord& record) { return Read(record, rows.emplace_back()); }));
    StoredRun run;
    ASSIGN_OR_RETURN(run.samples, FoldRows(std::move(rows)));
    return run;
  }

 private:
  absl::Status ForEachRow(absl::FunctionRef<absl::Status(const CsvRecord&)> take) {
    CsvReader reader(text_, header_, separator_);
    CsvRecord record;
    RETURN_IF_ERROR(reader.Next(record));
    columns_ = record.cells;
    for (std::string& column : columns_) {
      const std::string lower = Lowercase(column);
      if (IsTextColumn(lower) || lower.ends_with("_time") || lower == "iterations") column = lower;
    }
    while (!reader.done()) {
      RETURN_IF_ERROR(reader.Next(record));
      if (!IsRow(record)) continue;
      if (const absl::Status status = take(record); !status.ok()) {
        return Annotate(status, DescribePosition(text_, record.start));
      }
    }
    return absl::OkStatus();
  }

  // Not an empty one, nor a line that the program printed.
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
      RETURN_IF_ERROR(Annotate(ReadCell(columns_[i], cells[i], row), columns_[i]));
    }
    // The word for true is the spreadsheet's own, so a message without a time is enough.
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

std::optional<size_t> FindCsvHeader(std::string_view text) {
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string line = Lowercase(text.substr(start, end - start));
    const auto has = [&](const char* word) { return line.find(word) != std::string::npos; };
    const size_t separator = line.find_first_of(kSeparators);
    if (has("name") && has("real_time") && separator != std::string::npos) {
      CsvRecord record;
      const bool read = CsvReader(line, 0, line[separator]).Next(record).ok();
      if (read && std::ranges::count(record.cells, "name") > 0 &&
          std::ranges::count(record.cells, "real_time") > 0)
        return start;
    }
    start = end + 1;
  }
  return std::nullopt;
}

absl::StatusOr<StoredRun> ParseCsvRun(std::string_view text, size_t header) {
  return CsvRunParser(text, header).Parse();
}

}  // namespace xla_dev

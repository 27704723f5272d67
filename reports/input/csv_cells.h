#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

// Reading CSV that may have been through a spreadsheet.
namespace xla_dev {

struct CsvRecord {
  std::vector<std::string> cells;  // Never empty. Unquoted cells are trimmed.
  size_t start = 0;
  bool quoted = false;  // Whether any cell was in quotes.
  bool ended = false;   // Whether a line break ended the record, and not the end of the text.
};

class CsvReader {
 public:
  static constexpr size_t kMostCells = 16'384;

  CsvReader(std::string_view text, size_t start, char separator)
      : text_(text), at_(start), separator_(separator) {}

  bool done() const { return at_ >= text_.size(); }

  // An error gives the position.
  absl::Status Next(CsvRecord& record);

 private:
  absl::Status ReadQuoted(std::string& cell);

  const std::string_view text_;
  size_t at_;
  const char separator_;
};

// Reads the numbers of one file, which may have decimal commas and thousands separators.
class CsvNumbers {
 public:
  explicit CsvNumbers(char separator) : separator_(separator) {}

  void LearnFrom(std::string_view cell);

  // Parse refuses "1,234" unless the file shows what the comma means. ParseWhole reads 1234.
  absl::StatusOr<double> Parse(std::string_view cell) const;
  absl::StatusOr<double> ParseWhole(std::string_view cell) const;

 private:
  const char separator_;
  bool saw_decimal_point_ = false;
  bool saw_decimal_comma_ = false;
};

// Adds and undoes the apostrophe that keeps a spreadsheet from running a cell.
std::string WithFormulaGuard(const std::string& text);
std::string WithoutFormulaGuard(const std::string& cell);

}  // namespace xla_dev

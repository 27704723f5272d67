#include "reports/input/csv_cells.h"

#include <algorithm>
#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "system/text_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// A text that has apostrophes before the sign gets one more, so that the guard can be undone.
bool StartsLikeFormula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("' "), text.size()));
  const auto signs = std::to_array({"=", "+", "-", "@", "＝", "＋", "－", "＠"});
  return std::ranges::any_of(signs, [&](const char* sign) { return text.starts_with(sign); });
}

constexpr char kEitherMark = '?';

// The decimal mark that a number proves: '.', ',', kEitherMark for "1,234", or 0 if it has no mark.
char DecimalMarkOf(std::string_view cell) {
  const size_t last = cell.find_last_of(".,");
  if (last == std::string_view::npos) return 0;
  const size_t first = cell.find_first_of(".,");
  if (first != last) return cell[first] != cell[last] ? cell[last] : cell[last] == '.' ? ',' : '.';
  const size_t sign = cell.starts_with('-') ? 1 : 0;
  const bool could_group = last > sign && last <= sign + 3 && cell[sign] != '0' &&
                           cell.size() == last + 4 &&
                           std::ranges::all_of(cell.substr(last + 1), absl::ascii_isdigit);
  return could_group ? kEitherMark : cell[last];
}

absl::StatusOr<double> ParseWithMark(std::string_view cell, char mark) {
  std::string plain(cell);
  if (cell.find_first_not_of(mark == '.' ? "0123456789.e+-" : "0123456789") !=
      std::string_view::npos) {
    plain = absl::StrReplaceAll(plain, {{mark == '.' ? "," : ".", ""},
                                        {mark == '.' ? "." : ",", "."},
                                        {" ", ""},
                                        {"'", ""},
                                        {"\u2019", ""},
                                        {"\u00a0", ""},
                                        {"\u202f", ""},
                                        {"\u2212", "-"}});
  }
  double number = 0;
  const char* const end = plain.data() + plain.size();
  const auto [rest, error] = std::from_chars(plain.data(), end, number);
  if (error != std::errc() || rest != end)
    return InvalidArgument("{} is not a number", Quote(cell));
  return number;
}

}  // namespace

absl::Status CsvReader::Next(CsvRecord& record) {
  record.cells.clear();
  record.start = at_;
  record.quoted = false;
  const auto ends_cell = [&](char c) { return c == separator_ || c == '\n' || c == '\r'; };
  while (true) {
    if (record.cells.size() == kMostCells) {
      return InvalidArgument("{}: this row has more than the limit, {} cells",
                             DescribePosition(text_, at_), kMostCells);
    }
    std::string& cell = record.cells.emplace_back();
    while (!done() && text_[at_] == ' ') ++at_;
    if (!done() && text_[at_] == '"') {
      record.quoted = true;
      XLA_DEV_RETURN_IF_ERROR(ReadQuoted(cell));
    }
    const size_t start = at_;
    while (!done() && !ends_cell(text_[at_])) ++at_;
    cell += Trim(text_.substr(start, at_ - start));
    record.ended = !done();
    if (done() || text_[at_++] != separator_) return absl::OkStatus();
  }
}

absl::Status CsvReader::ReadQuoted(std::string& cell) {
  const size_t opening = at_;
  while (true) {
    const size_t quote = text_.find('"', at_ + 1);
    if (quote == std::string_view::npos) {
      return InvalidArgument("{}: this quote is never closed, so the file was cut short",
                             DescribePosition(text_, opening));
    }
    cell += text_.substr(at_ + 1, quote - at_ - 1);
    at_ = quote + 1;
    if (done() || text_[at_] != '"') return absl::OkStatus();
    cell += '"';
  }
}

void CsvNumbers::LearnFrom(std::string_view cell) {
  const char mark = DecimalMarkOf(cell);
  if (mark != '.' && mark != ',') return;
  bool& seen = mark == '.' ? saw_decimal_point_ : saw_decimal_comma_;
  seen = seen || ParseWithMark(cell, mark).ok();
}

absl::StatusOr<double> CsvNumbers::Parse(std::string_view cell) const {
  const char mark = DecimalMarkOf(cell);
  if (mark != kEitherMark) return ParseWithMark(cell, mark == 0 ? '.' : mark);
  if (saw_decimal_point_ != saw_decimal_comma_)
    return ParseWithMark(cell, saw_decimal_point_ ? '.' : ',');
  // A point is what the program wrote, and semicolons are there to make room for decimal commas.
  const bool has_point = cell.find('.') != std::string_view::npos;
  if (!saw_decimal_point_ && (has_point || separator_ == ';'))
    return ParseWithMark(cell, has_point ? '.' : ',');
  return InvalidArgument(
      "the mark in {} could be for decimals or for thousands; save the numbers with a "
      "decimal point and no other mark",
      Quote(cell));
}

absl::StatusOr<double> CsvNumbers::ParseWhole(std::string_view cell) const {
  if (DecimalMarkOf(cell) != kEitherMark) return Parse(cell);
  return ParseWithMark(cell, cell.find('.') == std::string_view::npos ? '.' : ',');
}

std::string WithFormulaGuard(const std::string& text) {
  return StartsLikeFormula(text) ? "'" + text : text;
}

std::string WithoutFormulaGuard(const std::string& cell) {
  return cell.starts_with('\'') && StartsLikeFormula(cell) ? cell.substr(1) : cell;
}

}  // namespace xla_dev

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "reports/importers/google_benchmark/readers.h"
#include "reports/input/csv_cells.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// Passes over the string that starts at `at`, and repairs what old versions left unescaped in it:
// tabs, and the backslashes of Windows paths.
size_t RepairString(std::span<char> text, size_t at) {
  const auto is_hex = [&](size_t i) { return i < text.size() && absl::ascii_isxdigit(text[i]); };
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\t') text[at] = ' ';
    if (text[at] != '\\' || at + 1 == text.size()) continue;
    const char next = text[at + 1];
    const bool escapes = next == 'u'
                             ? is_hex(at + 2) && is_hex(at + 3) && is_hex(at + 4) && is_hex(at + 5)
                             : std::string_view("\"\\/bfnrt").find(next) != std::string_view::npos;
    if (escapes) {
      ++at;
    } else {
      text[at] = '/';
    }
  }
  return at + 1;
}

// NaN, -inf, Infinity, -nan(ind), 1.#INF and their like.
bool IsNotFinite(std::string_view word) {
  if (word.find_first_of("Nn#") == std::string_view::npos) return false;
  const std::string lower = Lowercase(word.substr(word.starts_with('-') ? 1 : 0));
  return lower == "inf" || lower == "infinity" || lower == "nan" || lower.starts_with("nan(") ||
         lower.starts_with("1.#");
}

// A program that has set a global locale gets 1.048.576 and 2,5e+01 from the library.
void RepairNumbers(std::vector<std::string>& lines) {
  static const RE2 number_line(
      R"((\s*"[^"]+": )(-?\d(?:[\d.,' \x{a0}\x{202f}\x{2019}]*\d)?(?:e[+-]\d+)?)(,?)\s*)");
  static const RE2 localised(R"(\d[,' \x{a0}\x{202f}\x{2019}]\d|\..*\.)");
  std::string key;
  std::string number;
  std::string comma;
  const auto split = [&](const std::string& line) {
    return RE2::FullMatch(line, number_line, &key, &number, &comma);
  };
  const bool has_locale = std::ranges::any_of(lines, [&](const std::string& line) {
    return split(line) && RE2::PartialMatch(number, localised);
  });
  // The library gives a fraction an exponent, so three digits after a mark are thousands.
  const CsvNumbers numbers(',');
  for (std::string& line : lines) {
    if (has_locale && Trim(line).starts_with("\"load_avg\": [")) line.clear();
    if (!split(line)) continue;
    const absl::StatusOr<double> value =
        has_locale ? numbers.ParseWhole(number) : numbers.Parse(number);
    if (value.ok()) line = fmt::format("{}{}{}", key, *value, comma);
  }
}

// The library writes a row in one piece, and the comma after it only with the next row.
std::string DropTextBetweenRows(std::string text) {
  static const RE2 list_start(R"("benchmarks":\s*\[)");
  static const RE2 next_row(R"((?s)(.*?)(\{\s*"name":(?:"(?:[^"\\]|\\.)*"|[^"{}])*\}))");
  // A damaged row must not be taken for the program's words.
  static const RE2 part_of_row(R"re("(name|real_time)":)re");
  re2::StringPiece rest(text);
  if (!RE2::FindAndConsume(&rest, list_start)) return text;
  const std::string head = text.substr(0, text.size() - rest.size());
  std::vector<std::string> rows;
  for (std::string between, row; RE2::Consume(&rest, next_row, &between, &row);
       rows.push_back(row)) {
    if (RE2::PartialMatch(between, part_of_row)) return text;
  }
  return RE2::PartialMatch(rest, part_of_row) ? text : head + Join(rows, ",") + "]}";
}

}  // namespace

void RepairJsonWords(std::span<char> text) {
  const auto in_word = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '+' || c == '#' || c == '(' ||
           c == ')';
  };
  for (size_t at = 0; at < text.size();) {
    if (text[at] == '"') {
      at = RepairString(text, at);
    } else if (in_word(text[at])) {
      const std::span<char> rest = text.subspan(at);
      const std::span<char> word(rest.begin(), std::ranges::find_if_not(rest, in_word));
      if (IsNotFinite({word.data(), word.size()})) {
        std::ranges::fill(word, ' ');
        word[0] = word[1] = '"';
      }
      at += word.size();
    } else {
      ++at;
    }
  }
}

std::string RepairJsonLines(std::string_view text) {
  std::vector<std::string> lines = Split(text, '\n');
  for (std::string& line : lines) {
    if (line.ends_with('\r')) line.pop_back();
  }
  RepairNumbers(lines);
  std::string repaired = Join(lines, "\n");
  RE2::GlobalReplace(&repaired, R"(("rms":\s*[\d.]+)%)", R"(\1)");
  return DropTextBetweenRows(std::move(repaired));
}

}  // namespace xla_dev

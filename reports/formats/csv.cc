#include "reports/formats/csv.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "reports/input/csv_cells.h"
#include "system/text_file.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

Sheet::Cell Sheet::Cell::Text(const std::string& text) {
  if (text.empty()) return {};
  const std::string safe = WithFormulaGuard(RepairUtf8(Printable(text)));
  return {fmt::format("\"{}\"", absl::StrReplaceAll(safe, {{"\"", "\"\""}}))};
}

Sheet::Cell Sheet::Cell::Number(std::optional<double> number) {
  return {number && std::isfinite(*number) ? fmt::format("{}", *number) : ""};
}

void Sheet::Append(const Sheet& other) {
  std::vector<size_t> places;
  for (const std::string& column : other.columns) {
    places.push_back(std::ranges::find(columns, column) - columns.begin());
    if (places.back() == columns.size()) columns.push_back(column);
  }
  for (const std::vector<Cell>& row : other.rows) {
    std::vector<Cell>& placed = rows.emplace_back(columns.size());
    for (size_t i = 0; i < row.size(); ++i) placed[places[i]] = row[i];
  }
}

std::string RenderCsv(const Sheet& sheet) {
  std::string csv;
  for (const std::string& column : sheet.columns) {
    const bool plain =
        std::ranges::all_of(column, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
    csv += (plain ? column : Sheet::Cell::Text(column).csv) + ",";
  }
  csv.back() = '\n';
  for (const std::vector<Sheet::Cell>& row : sheet.rows) {
    for (const Sheet::Cell& cell : row) csv.append(cell.csv).push_back(',');
    csv.append(sheet.columns.size() - row.size(), ',').back() = '\n';
  }
  return std::ranges::all_of(csv, absl::ascii_isascii) ? csv : "\xef\xbb\xbf" + csv;
}

}  // namespace xla_dev

#pragma once

#include <optional>
#include <string>
#include <vector>

namespace xla_dev {

// Data for a spreadsheet or for pandas.
struct Sheet {
  // A cell as CSV spells it.
  struct Cell {
    // In quotes, and behind an apostrophe if a spreadsheet would take it for a formula.
    static Cell Text(const std::string& text);
    static Cell Number(std::optional<double> number);
    static Cell Flag(bool flag) { return {flag ? "true" : "false"}; }

    std::string csv;
  };

  // Puts the rows of `other` below, matching columns by their names.
  void Append(const Sheet& other);

  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;  // Cells that a row lacks at its end are empty.
};

// Unless it is all ASCII it begins with a byte-order mark, without which Excel misreads UTF-8.
std::string RenderCsv(const Sheet& sheet);

}  // namespace xla_dev

#include "reports/csv_report.h"

#include <set>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "base/text.h"
#include "reports/rows.h"

namespace xla_dev {
namespace {

std::string TextCell(const std::string& text) {
  // A spreadsheet would run a cell that starts like a formula.
  const bool formula = text.find_first_of("=+-@") == 0;
  return fmt::format("\"{}{}\"", formula ? "'" : "",
                     absl::StrReplaceAll(Printable(text), {{"\"", "\"\""}}));
}

std::string FigureCell(const Row& row, const std::string& name) {
  const auto found = row.figures.find(name);
  return found == row.figures.end() ? "" : fmt::format("{}", found->second);
}

}  // namespace

std::string RenderCsv(const Report& report) {
  std::set<std::string> further;
  for (const CaseResult& result : report.cases) {
    for (const Row& row : RowsOf(result)) {
      for (const auto& [name, value] : row.figures) further.insert(name);
    }
  }
  for (const char* name : {"real_time", "cpu_time", "bytes_per_second", "items_per_second"}) {
    further.erase(name);
  }

  std::string csv =
      "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,"
      "error_occurred,error_message";
  for (const std::string& name : further) csv += "," + TextCell(name);
  csv += '\n';
  for (const CaseResult& result : report.cases) {
    for (const Row& row : RowsOf(result)) {
      csv += TextCell(row.name);
      csv += result.error ? ",,,,,,,,true," + TextCell(*result.error)
                          : fmt::format(",{},{},{},ns,{},{},,,", row.iterations,
                                        FigureCell(row, "real_time"), FigureCell(row, "cpu_time"),
                                        FigureCell(row, "bytes_per_second"),
                                        FigureCell(row, "items_per_second"));
      for (const std::string& name : further) csv += "," + FigureCell(row, name);
      csv += '\n';
    }
  }
  return csv;
}

}  // namespace xla_dev

#include <set>

#include <absl/strings/str_replace.h>

#include "reports/bench/report.h"
#include "reports/importers/run.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {

std::vector<JunitCase> MakeJunitCases(const Report& report) {
  using enum JunitCase::Result;
  const std::string group = "xla-dev.bench";
  std::vector<JunitCase> cases;
  if (!report.context.complete) {
    cases.push_back({group, "the run as a whole", kError, "It was interrupted."});
  }
  for (const Entry& entry : report.entries) {
    const std::optional<double> time = entry.Typical("real_time");
    cases.push_back({group, entry.name, entry.error ? kFailure : kPassed,
                     entry.error.value_or(time ? FormatDuration(*time) : "")});
  }
  for (const Finding& one : report.findings) {
    if (one.unsettled) cases.push_back({group, one.Topic(), kError, one.text});
  }
  for (const Skipped& one : report.skipped)
    cases.push_back({group, one.name, kSkipped, one.reason});
  return cases;
}

std::vector<Reading> MakeReadings(const Report& report) {
  std::vector<Reading> readings;
  for (const Entry& entry : report.entries) {
    if (const auto time = entry.Typical("real_time")) {
      readings.push_back({entry.name, Quantity::kTime, *time, entry.label});
    }
  }
  return readings;
}

Sheet MakeSheet(const Report& report) {
  using Cell = Sheet::Cell;
  Sheet sheet{{"name", "iterations", "real_time", "cpu_time", "time_unit", "bytes_per_second",
               "items_per_second", "label", "error_occurred", "error_message"}};
  std::set<std::string> further;
  for (const Entry& entry : report.entries) {
    for (const Row& row : entry.rows) {
      for (const auto& figure : row.figures) further.insert(figure.first);
    }
    if (FactNumber(entry.params, kWorkFigure)) further.emplace(kWorkFigure);
  }
  for (const std::string& column : sheet.columns) further.erase(column);
  sheet.columns.insert(sheet.columns.end(), further.begin(), further.end());

  for (const Entry& entry : report.entries) {
    if (entry.error) {
      // In ASCII, the file needs no byte-order mark.
      const std::string message = absl::StrReplaceAll(*entry.error, {{" µs", " us"}});
      sheet.rows.push_back({Cell::Text(entry.name),
                            {},
                            {},
                            {},
                            {},
                            {},
                            {},
                            {},
                            Cell::Flag(true),
                            Cell::Text(message)});
      continue;
    }
    for (const Row& row : entry.rows) {
      const auto figure = [&](const std::string& name) {
        const auto found = row.figures.find(name);
        if (found != row.figures.end()) return Cell::Number(found->second);
        return name == kWorkFigure ? Cell::Number(FactNumber(entry.params, name)) : Cell();
      };
      std::vector<Cell>& cells = sheet.rows.emplace_back(
          std::vector<Cell>{Cell::Text(row.name),
                            {std::to_string(row.iterations)},
                            figure("real_time"),
                            figure("cpu_time"),
                            {"ns"},
                            figure("bytes_per_second"),
                            figure("items_per_second"),
                            entry.label.empty() ? Cell() : Cell::Text(entry.label),
                            {},
                            {}});
      for (const std::string& name : further) cells.push_back(figure(name));
    }
  }
  return sheet;
}

}  // namespace xla_dev::bench

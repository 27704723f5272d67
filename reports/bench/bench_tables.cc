#include <algorithm>
#include <set>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "reports/bench/bench_record.h"
#include "reports/importers/run.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

using Entry = BenchRecord::Entry;

std::string Shown(Quantity quantity, std::optional<double> value) {
  return value ? FormatQuantity(quantity, *value) : "";
}

TableRow FigureRow(const Entry& entry) {
  const bool has_p99 = entry.Summary("samples") >= kFewestSamplesForP99;
  const std::optional<double> bytes = entry.Typical("bytes_per_second");
  const std::optional<double> ratio = entry.Summary("ratio");
  const std::optional<double> noise = entry.Summary("noise");
  return {entry.ShortName(),
          entry.error ? "FAILED" : Shown(Quantity::kTime, entry.Typical("real_time")),
          Shown(Quantity::kTime, entry.Summary("p50_ns")),
          has_p99 ? Shown(Quantity::kTime, entry.Summary("p99_ns")) : "",
          bytes ? FormatByteRate(*bytes)
                : Shown(Quantity::kItemRate, entry.Typical("items_per_second")),
          ratio ? FormatTimes({*ratio, entry.Summary("low").value_or(*ratio),
                               entry.Summary("high").value_or(*ratio)})
                : "",
          Shown(Quantity::kShare, noise) + (noise > kNoisy ? " !" : "")};
}

void AddFigureGrids(const BenchRecord& record, Document& document) {
  std::vector<Document::Grid> grids;
  for (const Entry& entry : record.entries) {
    const std::string title = entry.scenario.empty() ? "Figures" : "Figures of " + entry.scenario;
    auto grid = std::ranges::find(grids, title, &Document::Grid::title);
    if (grid == grids.end()) {
      grid = grids.insert(grid, {.rows = {{"case", "time", "p50", "p99", "throughput",
                                           "speed against baseline", "noise"}},
                                 .title = title});
    }
    grid->rows.push_back(FigureRow(entry));
  }
  document.blocks.insert(document.blocks.end(), grids.begin(), grids.end());
}

Document::List ListFindings(const BenchRecord& record, const char* title,
                            const std::vector<Finding>& findings) {
  Document::List list{title};
  for (const Finding& one : findings) {
    const std::string device = record.context.devices.size() > 1
                                   ? fmt::format(" on {}:{}", record.context.platform, one.device)
                                   : "";
    list.items.push_back({one.scenario + device, {one.text}});
  }
  return list;
}

}  // namespace

Document MakeDocument(const BenchRecord& record) {
  Document::List failed{"Failed"};
  size_t noisy = 0;
  for (const Entry& entry : record.entries) {
    if (entry.error) failed.items.push_back({entry.name, {*entry.error}});
    noisy += entry.Summary("noise") > kNoisy ? 1 : 0;
  }
  Document::List skipped{"Skipped"};
  for (const Skipped& one : record.skipped) skipped.items.push_back({one.name, {one.reason}});

  const bool ours = !record.context.version.empty();
  Document document{
      .title = ours ? "xla-dev bench" : "Benchmarks",
      .verdict = record.verdict(),
      .headline = fmt::format("{}{} measured{}, {} skipped, {} failed.{}",
                              record.context.complete ? "" : "Interrupted: ",
                              record.entries.size() - failed.items.size(),
                              ours ? fmt::format(" ({} noisy)", noisy) : "", skipped.items.size(),
                              failed.items.size(), ours ? " Ranges are 95% intervals." : "")};
  document.Add(std::move(failed));
  document.Add(ListFindings(record, "Findings", record.findings));
  document.AddList("Warnings", record.warnings);
  document.Add(std::move(skipped));
  AddFigureGrids(record, document);
  document.Add(ListFindings(record, "Notes", record.notes));
  return document;
}

std::vector<JunitCase> MakeJunitCases(const BenchRecord& record) {
  using enum JunitCase::Result;
  const std::string group = "xla-dev.bench";
  std::vector<JunitCase> cases;
  if (!record.context.complete) {
    cases.push_back({group, "the run as a whole", kError, "It was interrupted."});
  }
  for (const Entry& entry : record.entries) {
    cases.push_back({group, entry.name, entry.error ? kFailure : kPassed,
                     entry.error.value_or(Shown(Quantity::kTime, entry.Typical("real_time")))});
  }
  for (const Skipped& one : record.skipped)
    cases.push_back({group, one.name, kSkipped, one.reason});
  return cases;
}

std::vector<Reading> MakeReadings(const BenchRecord& record) {
  std::vector<Reading> readings;
  for (const Entry& entry : record.entries) {
    if (const auto time = entry.Typical("real_time")) {
      readings.push_back({entry.name, Quantity::kTime, *time});
    }
  }
  return readings;
}

Sheet MakeSheet(const BenchRecord& record) {
  using Cell = Sheet::Cell;
  Sheet sheet{{"name", "iterations", "real_time", "cpu_time", "time_unit", "bytes_per_second",
               "items_per_second", "label", "error_occurred", "error_message"}};
  std::set<std::string> further;
  for (const Entry& entry : record.entries) {
    for (const Row& row : entry.rows) {
      for (const auto& figure : row.figures) further.insert(figure.first);
    }
    if (FactNumber(entry.params, kWorkFigure)) further.emplace(kWorkFigure);
  }
  for (const std::string& column : sheet.columns) further.erase(column);
  sheet.columns.insert(sheet.columns.end(), further.begin(), further.end());

  for (const Entry& entry : record.entries) {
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
      std::vector<Cell>& cells =
          sheet.rows.emplace_back(std::vector<Cell>{Cell::Text(row.name),
                                                    {std::to_string(row.iterations)},
                                                    figure("real_time"),
                                                    figure("cpu_time"),
                                                    {"ns"},
                                                    figure("bytes_per_second"),
                                                    figure("items_per_second"),
                                                    {},
                                                    {},
                                                    {}});
      for (const std::string& name : further) cells.push_back(figure(name));
    }
  }
  return sheet;
}

}  // namespace xla_dev

#include <algorithm>
#include <set>

#include <absl/strings/str_replace.h>

#include "reports/bench/report.h"
#include "reports/importers/run.h"
#include "reports/model/lists.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

// Empty for a value that set-up found out, which is not in the case's name.
std::string ParamCell(const TableLayout& layout, const Entry& entry, const std::string& name) {
  if (entry.name.find("/" + name + ":") == std::string::npos) return "";
  const auto known = layout.param_quantities.find(name);
  const Quantity quantity =
      known == layout.param_quantities.end() ? Quantity::kNone : known->second;
  if (quantity == Quantity::kBytes || quantity == Quantity::kTime) {
    return FormatQuantity(quantity, FactNumber(entry.params, name).value_or(0));
  }
  return FactText(entry.params, name) + (quantity == Quantity::kFactor ? "×" : "");
}

// A value is left out while it and all before it repeat the row above.
TableRow NameCells(const TableLayout& layout, const Entry& entry, const Entry* above) {
  if (layout.params.empty()) return {entry.ShortName(), entry.label};
  TableRow cells;
  bool repeats = above != nullptr;
  for (const std::string& name : layout.params) {
    repeats = repeats && ParamCell(layout, entry, name) == ParamCell(layout, *above, name) &&
              (ParamCell(layout, entry, name).empty() ||
               FactText(entry.params, name) == FactText(above->params, name));
    cells.push_back(repeats ? "" : ParamCell(layout, entry, name));
  }
  return cells;
}

std::string FigureCell(Quantity quantity, std::optional<double> value) {
  if (!value) return "";
  return quantity == Quantity::kNone ? fmt::format("{:g}", *value)
                                     : FormatQuantity(quantity, *value);
}

void AddFigureCells(const TableLayout& layout, const Entry& entry, TableRow& cells) {
  using enum Quantity;
  // Only `bench` times single operations. Other programs give the mean time alone.
  const std::optional<double> median = entry.Summary("p50_ns");
  const bool has_p99 = !median || entry.Summary("samples") >= kFewestSamplesForP99;
  const std::optional<double> time = entry.Summary("time_ns");
  const std::optional<double> bytes = entry.Rate("bytes_per_second");
  const std::string throughput =
      bytes ? FormatByteRate(*bytes) : FigureCell(kItemRate, entry.Rate("items_per_second"));
  std::string margin;
  if (const auto low = entry.Summary("time_low_ns"), high = entry.Summary("time_high_ns");
      time && low && high) {
    margin = FormatPercent(HalfWidth({*time, *low, *high}));
  }
  std::string speed;
  if (const auto ratio = entry.Summary("ratio"); ratio && !layout.speed_header.empty()) {
    speed = (layout.speed_as_share ? FormatShare : FormatTimes)(
        {*ratio, entry.Summary("low").value_or(*ratio), entry.Summary("high").value_or(*ratio)});
  }
  cells.insert(cells.end(),
               {FigureCell(kTime, time || median ? time : entry.Typical("real_time")), margin,
                FigureCell(kTime, median), FigureCell(kTime, entry.Summary("p90_ns")),
                has_p99 ? FigureCell(kTime, entry.Summary("p99_ns")) : "–",
                FigureCell(kTime, entry.Summary("max_ns")),
                layout.shows_throughput ? throughput : "", speed});
  for (const TableLayout::Column& column : layout.figures) {
    cells.push_back(FigureCell(column.quantity, column.figure == "bus_bytes_per_second"
                                                    ? entry.Rate(column.figure)
                                                    : entry.Typical(column.figure)));
  }
  // Reports without an interval of the time show the spread of the turns instead.
  const double noise = margin.empty() ? entry.Summary("noise").value_or(0) : 0;
  cells.push_back(noise > 0 ? FormatPercent(noise) : "");
}

Document::Grid MakeTable(TableLayout layout, const std::vector<const Entry*>& entries) {
  std::erase_if(layout.params,
                [&](const auto& name) { return !layout.param_quantities.contains(name); });
  TableRow header = layout.params.empty() ? TableRow{"case", "label"} : layout.params;
  Document::Grid table{.left_columns = header.size(), .caption = layout.caption};
  header.insert(header.end(),
                {"time", "±", "p50", "p90", "p99", "max", "throughput", layout.speed_header});
  for (const TableLayout::Column& column : layout.figures) header.push_back(column.header);
  header.emplace_back("noise");
  table.rows = {header};

  const Entry* above = nullptr;
  for (const Entry* entry : entries) {
    TableRow& cells =
        table.rows.emplace_back(NameCells(layout, *entry, std::exchange(above, entry)));
    if (!entry->error) AddFigureCells(layout, *entry, cells);

    if (entry->error) cells.emplace_back("FAILED");
    cells.resize(header.size());
  }
  return table;
}

// One table for each scenario on each device.
std::vector<Document::Grid> MakeTables(const Report& report) {
  const auto table_of = [](const Entry& entry) { return std::pair(entry.Topic(), entry.device); };
  std::vector<Document::Grid> tables;
  for (const std::vector<const Entry*>& group : GroupBy(report.entries, table_of)) {
    const std::string scenario = group[0]->Topic();
    const TableLayout layout = report.tables.contains(scenario)
                                   ? report.tables.at(scenario)
                                   : TableLayout{.speed_header = "speed against baseline"};
    tables.emplace_back(MakeTable(layout, group)).title =
        scenario.empty() ? "Figures"
                         : "Figures of " + scenario + OnDevice(report, group[0]->device);
  }
  return tables;
}

bool IsOurs(const Report& report) { return !report.context.version.empty(); }

Document::List::Item DescribeFinding(const Finding& finding) {
  Document::List::Item item{"", {finding.text}};
  if (!finding.advice.empty()) item.lines.push_back("→ " + finding.advice);
  return item;
}

// One list for each scenario on each device, under its question.
std::vector<Document::List> MakeAnswers(const Report& report) {
  std::vector<Document::List> lists;
  for (const Finding& one : report.findings) {
    if (!one.is_answer) continue;
    const std::string topic = one.Topic() + OnDevice(report, one.device);
    if (lists.empty() || lists.back().topic != topic) {
      const auto table = report.tables.find(one.Topic());
      lists.push_back(
          {.title = table == report.tables.end() ? topic : topic + ": " + table->second.question,
           .topic = topic});
    }
    lists.back().items.push_back(DescribeFinding(one));
  }
  return lists;
}

}  // namespace

std::vector<Document::Block> MakeSection(const std::string& title, const Report& section,
                                         bool is_long) {
  Document::List answers{title};
  Document::List notes;
  Document::List& rest = is_long ? notes : answers;
  for (const Finding& one : section.findings) {
    if (one.is_answer || is_long)
      (one.is_answer || one.ratio ? answers : notes).items.push_back(DescribeFinding(one));
  }
  for (const Entry& one : section.entries) {
    if (one.error) rest.items.push_back({"FAILED " + one.name, {*one.error}, /*is_failure=*/true});
  }
  for (const Skipped& one : section.skipped) {
    const size_t others = is_long ? 0 : section.skipped.size() - 1;
    rest.items.push_back(
        {"skipped " + one.name + (others > 0 ? fmt::format(" and {} more", others) : ""),
         {one.reason}});
    if (!is_long) break;
  }
  std::vector<Document::Block> blocks = {answers};
  if (!is_long) return blocks;
  for (Document::Grid& table : MakeTables(section)) {
    table.title.clear();
    blocks.emplace_back(std::move(table));
  }
  if (!notes.items.empty()) blocks.emplace_back(std::move(notes));
  return blocks;
}

std::string RenderTally(const Report& report) {
  const auto failed =
      std::ranges::count_if(report.entries, [](const Entry& one) { return one.error.has_value(); });
  const auto unsettled = std::ranges::count_if(report.findings, &Finding::unsettled);
  return fmt::format(
      "{}{} measured, {} skipped, {} failed{}",
      report.context.complete ? "" : "Interrupted: ", std::ssize(report.entries) - failed,
      report.skipped.size(), failed, unsettled > 0 ? fmt::format(", {} unsettled", unsettled) : "");
}

Document MakeDocument(const Report& report) {
  Document::List failed{"Failed"};
  Document::List findings{"Findings"};
  Document::List skipped{"Skipped"};
  Document::List notes{"Notes"};
  for (const Entry& one : report.entries) {
    if (one.error) failed.items.push_back({one.name, {*one.error}});
  }
  for (const Finding& one : report.findings) {
    if (one.is_answer) continue;
    (one.ratio ? findings : notes)
        .items.push_back({one.Topic() + OnDevice(report, one.device), {one.text}});
  }
  for (const Skipped& one : report.skipped) skipped.items.push_back({one.name, {one.reason}});

  const bool has_runtime =
      std::ranges::count(report.entries, EngineKind::kRuntime, &Entry::engine) > 0;
  Document document{
      .title = IsOurs(report) ? "xla-dev bench" : "Benchmarks",
      .verdict = report.verdict(),
      .headline = RenderTally(report) +
                  (IsOurs(report)
                       ? ". Ranges are 95% intervals. " +
                             DescribeEngines(report.context, has_runtime || report.entries.empty())
                       : ".")};
  document.Add(std::move(failed));
  document.AddList("Warnings", report.warnings);
  for (Document::List& answers : MakeAnswers(report)) document.Add(std::move(answers));
  document.Add(std::move(findings));
  document.Add(std::move(skipped));
  std::ranges::move(MakeTables(report), std::back_inserter(document.blocks));
  document.Add(std::move(notes));
  return document;
}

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
      sheet.AddRow({{"name", Cell::Text(entry.name)},
                    {"error_occurred", Cell::Flag(true)},
                    {"error_message", Cell::Text(message)}});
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
                                                    Cell::Text(entry.label),
                                                    {},
                                                    {}});
      for (const std::string& name : further) cells.push_back(figure(name));
    }
  }
  return sheet;
}

}  // namespace xla_dev::bench

#include <algorithm>

#include "reports/bench/report.h"
#include "reports/formats/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

bool IsOurs(const Report& report) { return !report.context.version.empty(); }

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
  if (layout.params.empty()) return {entry.ShortName()};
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

std::string Cell(Quantity quantity, std::optional<double> value) {
  if (!value) return "";
  return quantity == Quantity::kNone ? fmt::format("{:g}", *value)
                                     : FormatQuantity(quantity, *value);
}

void AddFigureCells(const TableLayout& layout, const Entry& entry, TableRow& cells) {
  using enum Quantity;
  // Only `bench` times single operations. Other programs give the mean time alone.
  const std::optional<double> median = entry.Summary("p50_ns");
  const bool has_p99 = !median || entry.Summary("samples") >= kFewestSamplesForP99;
  const std::optional<double> bytes = entry.Typical("bytes_per_second");
  const std::string throughput =
      bytes ? FormatByteRate(*bytes) : Cell(kItemRate, entry.Typical("items_per_second"));
  std::string speed;
  if (const auto ratio = entry.Summary("ratio"); ratio && !layout.speed_header.empty()) {
    speed = (layout.speed_as_share ? FormatShare : FormatTimes)(
        {*ratio, entry.Summary("low").value_or(*ratio), entry.Summary("high").value_or(*ratio)});
  }
  cells.insert(
      cells.end(),
      {median ? "" : Cell(kTime, entry.Typical("real_time")), Cell(kTime, median),
       Cell(kTime, entry.Summary("p90_ns")), has_p99 ? Cell(kTime, entry.Summary("p99_ns")) : "–",
       Cell(kTime, entry.Summary("max_ns")), layout.shows_throughput ? throughput : "", speed});
  for (const TableLayout::Column& column : layout.figures) {
    cells.push_back(Cell(column.quantity, entry.Typical(column.figure)));
  }
  const double noise = entry.Summary("noise").value_or(0);
  cells.push_back(noise > 0 ? FormatPercent(noise) + (noise > kNoisy ? " !" : "  ") : "");
}

Document::Grid MakeTable(TableLayout layout, const std::vector<const Entry*>& entries) {
  std::erase_if(layout.params,
                [&](const auto& name) { return !layout.param_quantities.contains(name); });
  TableRow header = layout.params.empty() ? TableRow{"case"} : layout.params;
  Document::Grid table{.left_columns = header.size(), .caption = layout.caption};
  header.insert(header.end(),
                {"time", "p50", "p90", "p99", "max", "throughput", layout.speed_header});
  for (const TableLayout::Column& column : layout.figures) header.push_back(column.header);
  header.emplace_back("noise  ");
  table.rows = {header};

  const Entry* above = nullptr;
  for (const Entry* entry : entries) {
    TableRow& cells =
        table.rows.emplace_back(NameCells(layout, *entry, std::exchange(above, entry)));
    if (!entry->error) AddFigureCells(layout, *entry, cells);
    if (entry->error && !entry->scenario.empty()) cells.emplace_back();  // Under p50, not time.
    if (entry->error) cells.emplace_back("FAILED");
    cells.resize(header.size());
  }
  return table;
}

// One for each scenario on each device.
std::vector<Document::Grid> MakeTables(const Report& report) {
  std::map<std::pair<std::string, int>, size_t> places;
  std::vector<std::vector<const Entry*>> groups;
  for (const Entry& entry : report.entries) {
    const auto [place, is_new] = places.try_emplace({entry.scenario, entry.device}, groups.size());
    (is_new ? groups.emplace_back() : groups[place->second]).push_back(&entry);
  }
  std::vector<Document::Grid> tables;
  for (const std::vector<const Entry*>& group : groups) {
    const std::string& scenario = group[0]->scenario;
    const TableLayout layout = report.tables.contains(scenario)
                                   ? report.tables.at(scenario)
                                   : TableLayout{.speed_header = "speed against baseline"};
    tables.emplace_back(MakeTable(layout, group)).title =
        scenario.empty() ? "Figures"
                         : "Figures of " + scenario + OnDevice(report, group[0]->device);
  }
  return tables;
}

}  // namespace

std::string RenderSection(const std::string& title, const std::string& question,
                          const Report& section, bool colour) {
  std::string text = fmt::format("\n{}  {}\n", Styled(title, TextStyle::kBold, colour), question);
  std::string notes;
  for (const Finding& one : section.findings) (one.ratio ? text : notes) += Wrap("  • ", one.text);
  for (const Entry& one : section.entries) {
    if (!one.error) continue;
    notes += Styled(Wrap("  FAILED ", one.name + ": " + *one.error), TextStyle::kRed, colour);
  }
  for (const Skipped& one : section.skipped)
    notes += Wrap("  skipped ", one.name + ": " + one.reason);

  for (const Document::Grid& table : MakeTables(section)) {
    text += "\n" + RenderTable(table.rows, table.left_columns);
    if (!table.caption.empty()) text += Wrap("  ", table.caption);
  }
  return notes.empty() ? text : text + "\n" + notes;
}

std::string RenderTally(const Report& report) {
  const auto failed =
      std::ranges::count_if(report.entries, [](const Entry& one) { return one.error.has_value(); });
  const auto noisy = std::ranges::count_if(
      report.entries, [](const Entry& one) { return one.Summary("noise") > kNoisy; });
  return fmt::format(
      "{}{} measured{}, {} skipped, {} failed",
      report.context.complete ? "" : "Interrupted: ", std::ssize(report.entries) - failed,
      IsOurs(report) ? fmt::format(" ({} noisy)", noisy) : "", report.skipped.size(), failed);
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
    (one.ratio ? findings : notes)
        .items.push_back({one.scenario + OnDevice(report, one.device), {one.text}});
  }
  for (const Skipped& one : report.skipped) skipped.items.push_back({one.name, {one.reason}});

  Document document{
      .title = IsOurs(report) ? "xla-dev bench" : "Benchmarks",
      .verdict = report.verdict(),
      .headline = RenderTally(report) + (IsOurs(report) ? ". Ranges are 95% intervals." : ".")};
  document.Add(std::move(failed));
  document.Add(std::move(findings));
  document.AddList("Warnings", report.warnings);
  document.Add(std::move(skipped));
  std::ranges::move(MakeTables(report), std::back_inserter(document.blocks));
  document.Add(std::move(notes));
  return document;
}

}  // namespace xla_dev::bench

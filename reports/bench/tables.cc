
#include "reports/bench/report.h"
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
  const std::optional<double> time = entry.Summary("time_ns");
  const std::optional<double> bytes = entry.Rate("bytes_per_second");
  const std::string throughput =
      bytes ? FormatByteRate(*bytes) : Cell(kItemRate, entry.Rate("items_per_second"));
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
  cells.insert(
      cells.end(),
      {Cell(kTime, time || median ? time : entry.Typical("real_time")), margin, Cell(kTime, median),
       Cell(kTime, entry.Summary("p90_ns")), has_p99 ? Cell(kTime, entry.Summary("p99_ns")) : "–",
       Cell(kTime, entry.Summary("max_ns")), layout.shows_throughput ? throughput : "", speed});
  for (const TableLayout::Column& column : layout.figures) {
    cells.push_back(Cell(column.quantity, column.figure == "bus_bytes_per_second"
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

}  // namespace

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

}  // namespace xla_dev::bench

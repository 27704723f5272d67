#include "reports/bench/terminal_report.h"

#include <algorithm>

#include <fmt/format.h>

#include "reports/formats/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

TableRow Header(const TableLayout& layout) {
  TableRow header = layout.params;
  header.insert(header.end(), {"p50", "p90", "p99", "max", "throughput", layout.speed_header});
  for (const TableLayout::NoteColumn& column : layout.notes) header.push_back(column.header);
  header.emplace_back("noise  ");
  return header;
}

// A value is left out while it and all before it repeat the row above.
TableRow ParamCells(const TableLayout& layout, const CaseResult& result, const CaseResult* above) {
  TableRow cells;
  bool repeats = above != nullptr;
  for (const std::string& name : layout.params) {
    const Param* const param = result.params.FindNamed(name);
    const Param* const previous = repeats ? above->params.FindNamed(name) : nullptr;
    repeats = repeats && (param && previous ? *param == *previous : param == previous);
    cells.push_back(param == nullptr || repeats ? "" : param->Display());
  }
  return cells;
}

std::string Throughput(const CaseResult& result) {
  const double per_second = 1e9 / result.Time();
  if (result.bytes_per_operation == 0) return FormatItemRate(per_second);
  return FormatByteRate(per_second * static_cast<double>(result.bytes_per_operation));
}

void AddFigureCells(const TableLayout& layout, const CaseResult& result, TableRow& cells) {
  const Histogram latencies = result.Latencies();
  const bool shows_speed = result.speed && !layout.speed_header.empty();
  cells.insert(
      cells.end(),
      {FormatDuration(latencies.Percentile(50)), FormatDuration(latencies.Percentile(90)),
       latencies.count >= kFewestSamplesForP99 ? FormatDuration(latencies.Percentile(99)) : "–",
       FormatDuration(latencies.max), layout.shows_throughput ? Throughput(result) : "",
       shows_speed ? layout.format_speed(*result.speed) : ""});
  for (const TableLayout::NoteColumn& column : layout.notes) {
    const std::vector<double> values = result.Notes(column.note);
    cells.push_back(values.empty() ? "" : column.format(Median(values)));
  }
  const double noise = result.Noise();
  const bool has_spread = result.TurnTimes().size() > 1;
  cells.push_back(has_spread ? FormatPercent(noise) + (noise > kNoisy ? " !" : "  ") : "");
}

std::string Table(const Section& section) {
  std::vector<TableRow> rows = {Header(section.layout)};
  const CaseResult* above = nullptr;
  for (const CaseResult& result : section.cases) {
    TableRow cells = ParamCells(section.layout, result, above);
    if (result.error) {
      cells.emplace_back("FAILED");
      cells.resize(rows.front().size());
    } else {
      AddFigureCells(section.layout, result, cells);
    }
    rows.push_back(std::move(cells));
    above = &result;
  }
  return RenderTable(rows, section.layout.params.size());
}

}  // namespace

std::string RenderSection(const Section& section, bool colour) {
  std::string findings;
  std::string notes;
  for (const Finding& finding : section.findings) {
    (finding.ratio ? findings : notes) += Wrap("  • ", finding.text);
  }
  for (const CaseResult& result : section.cases) {
    if (!result.error) continue;
    notes += Styled(Wrap("  FAILED ", result.name + ": " + *result.error), TextStyle::kRed, colour);
  }
  for (const Skipped& skipped : section.skipped) {
    notes += Wrap("  skipped ", skipped.name + ": " + skipped.reason);
  }

  std::string text = fmt::format("\n{}  {}\n{}", Styled(section.title, TextStyle::kBold, colour),
                                 section.question, findings);
  if (!section.cases.empty()) {
    text += "\n" + Table(section);
    if (!section.layout.caption.empty()) text += Wrap("  ", section.layout.caption);
  }
  if (!notes.empty()) text += "\n" + notes;
  return text;
}

std::string RenderTally(const Report& report) {
  const auto failed = std::ranges::count_if(
      report.cases, [](const CaseResult& result) { return result.error.has_value(); });
  const auto noisy = std::ranges::count_if(
      report.cases, [](const CaseResult& result) { return result.Noise() > kNoisy; });
  return fmt::format("{} measured ({} noisy), {} skipped, {} failed",
                     std::ssize(report.cases) - failed, noisy, report.skipped.size(), failed);
}

}  // namespace xla_dev

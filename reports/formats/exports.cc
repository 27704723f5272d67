#include "reports/formats/exports.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "reports/input/csv_cells.h"
#include "system/text_file.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

Sheet::Cell Sheet::Cell::Text(std::string_view text) {
  if (text.empty()) return {};
  const std::string safe = WithFormulaGuard(RepairUtf8(Printable(text)));
  return {fmt::format("\"{}\"", absl::StrReplaceAll(safe, {{"\"", "\"\""}}))};
}

Sheet::Cell Sheet::Cell::Number(std::optional<double> number) {
  return {number && std::isfinite(*number) ? fmt::format("{}", *number) : ""};
}

void Sheet::AddRow(const std::vector<std::pair<std::string_view, Cell>>& cells) {
  std::vector<Cell>& row = rows.emplace_back(columns.size());
  for (const auto& [name, cell] : cells)
    row.at(std::ranges::find(columns, name) - columns.begin()) = cell;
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

std::string RenderJunit(const std::string& suite, const std::vector<JunitCase>& cases) {
  using enum JunitCase::Result;
  const auto count = [&](JunitCase::Result result) {
    return std::ranges::count(cases, result, &JunitCase::result);
  };
  const std::string totals =
      fmt::format(R"(name="{}" tests="{}" failures="{}" errors="{}")", EscapeMarkup(suite),
                  cases.size(), count(kFailure), count(kError));
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0} "
      "skipped=\"{1}\">\n",
      totals, count(kSkipped));
  for (const JunitCase& one : cases) {
    const char* const tag = one.result == kFailure ? "failure"
                            : one.result == kError ? "error"
                                                   : "skipped";
    xml += fmt::format("    <testcase classname=\"{}\" name=\"{}\">\n      ",
                       EscapeMarkup(one.group), EscapeMarkup(one.name));
    xml += one.result == kPassed
               ? fmt::format("<system-out>{}</system-out>", EscapeMarkup(one.message))
               : fmt::format(R"(<{0} message="{1}">{1}</{0}>)", tag, EscapeMarkup(one.message));
    xml += "\n    </testcase>\n";
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

std::string LabelValue(const std::string& text) {
  return absl::StrReplaceAll(RepairUtf8(Printable(text)), {{"\\", "\\\\"}, {"\"", "\\\""}});
}

std::string GaugeHeader(std::string_view name, std::string_view help) {
  return fmt::format("# HELP xla_dev_{0} {1}\n# TYPE xla_dev_{0} gauge\n", name, help);
}

std::pair<std::string_view, double> InBaseUnit(Quantity quantity, double value) {
  if (quantity == Quantity::kTime) return {"seconds", value / 1e9};
  return {UnitName(quantity), value};
}

std::string RenderGauges(const RunContext& context, const std::string& run, bool passed,
                         std::span<const Reading> readings) {
  const std::string& kind = context.kind;
  const std::string node =
      fmt::format(R"(node="{}",platform="{}",run="{}")", LabelValue(context.host_name),
                  LabelValue(context.platform), LabelValue(run));
  std::string text;
  const auto add = [&](const char* name, const std::string& labels, double value) {
    text += fmt::format("xla_dev_{}_{}{{{}{}}} {}\n", kind, name, node, labels, value);
  };
  text += GaugeHeader(kind + "_passed", "1 if the last run was complete and found nothing wrong.");
  add("passed", "", passed ? 1 : 0);
  if (const std::optional<double> seconds = context.Seconds()) {
    text += GaugeHeader(kind + "_timestamp_seconds", "The date of the last run.");
    add("timestamp_seconds", "", *seconds);
  }
  text += GaugeHeader(kind + "_value", "In the unit that the label names.");
  for (const Reading& reading : readings) {
    const auto [unit, value] = InBaseUnit(reading.quantity, reading.value);
    add("value", fmt::format(R"(,name="{}",unit="{}")", LabelValue(reading.name), unit), value);
  }
  return text;
}

}  // namespace xla_dev

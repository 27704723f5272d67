#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "reports/model/context.h"
#include "reports/model/quantity.h"

// The formats that other programs read: JSON, CSV, JUnit XML and Prometheus's text format.
namespace xla_dev {

// This only declares the type. Source files that use it include json.h.
using Json = nlohmann::ordered_json;

// Data for a spreadsheet or for pandas.
struct Sheet {
  // A cell as CSV spells it.
  struct Cell {
    // Quotes the text, and adds an apostrophe if a spreadsheet would take it for a formula.
    static Cell Text(std::string_view text);
    static Cell Number(std::optional<double> number);
    static Cell Flag(bool flag) { return {flag ? "true" : "false"}; }

    std::string csv;
  };

  // Adds a row that is empty but for the named cells, whose columns must exist.
  void AddRow(const std::vector<std::pair<std::string_view, Cell>>& cells);
  // Puts the rows of `other` below, matching columns by their names.
  void Append(const Sheet& other);

  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;  // Cells that a row lacks at its end are empty.
};

// Text that is not all ASCII gets a byte-order mark, without which Excel misreads UTF-8.
std::string RenderCsv(const Sheet& sheet);

struct JunitCase {
  enum class Result : uint8_t { kPassed, kFailure, kError, kSkipped };

  std::string group;
  std::string name;
  Result result = Result::kError;
  std::string message;
};

std::string RenderJunit(const std::string& suite, const std::vector<JunitCase>& cases);

// Escapes a Prometheus label's value.
std::string LabelValue(const std::string& text);
// The HELP and TYPE lines of the gauge xla_dev_NAME.
std::string GaugeHeader(std::string_view name, std::string_view help);

// Returns the unit's name and the value as Prometheus wants them, with times in seconds.
std::pair<std::string_view, double> InBaseUnit(Quantity quantity, double value);

// Prometheus's gauges xla_dev_KIND_passed, _timestamp_seconds and _value. The label `run` keeps the
// series of different files apart when the collector merges them.
std::string RenderGauges(const RunContext& context, const std::string& run, bool passed,
                         std::span<const Reading> readings);

}  // namespace xla_dev

#include <cmath>
#include <map>
#include <utility>

#include <absl/strings/numbers.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include "reports/importers/importer.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

// The data.js of github-action-benchmark, which has every run of several suites.
namespace xla_dev {
namespace {

// The nanoseconds in one `unit`, or 0 if it is not a unit of time.
double NanosIn(const std::string& unit) {
  static const std::map<std::string, double> kUnits = {
      {"ps", 1e-3},       {"ns", 1},     {"nsec", 1},
      {"nanoseconds", 1}, {"us", 1e3},   {"µs", 1e3},
      {"μs", 1e3},        {"usec", 1e3}, {"microseconds", 1e3},
      {"ms", 1e6},        {"msec", 1e6}, {"milliseconds", 1e6},
      {"s", 1e9},         {"sec", 1e9},  {"second", 1e9},
      {"seconds", 1e9},   {"min", 6e10}, {"hr", 3.6e12}};
  const auto found = kUnits.find(Lowercase(unit));
  return found == kUnits.end() ? 0 : found->second;
}

double ValueOfRow(const ForeignJson& row) {
  double value = NumberAt(row, "value");
  return !std::isnan(value) || absl::SimpleAtod(TextAt(row, "value"), &value) ? value : NAN;
}

// Tools choose the unit to suit each value, so times become nanoseconds and sizes bytes.
std::vector<Figure> FiguresOfRow(const ForeignJson& row, const std::string& tool) {
  // Go puts its other figures after the unit.
  static const RE2 fraction(R"(\s*([^\s/]*)/?(\S*))");
  std::string above;
  std::string below;
  RE2::PartialMatch(TextAt(row, "unit"), fraction, &above, &below);
  double value = ValueOfRow(row);
  const bool is_rate = NanosIn(below) > 0;
  const bool more_is_better =
      tool == "customBiggerIsBetter" || (is_rate && tool != "customSmallerIsBetter");
  if (!more_is_better && NanosIn(above) > 0) return {{"real_time", {value * NanosIn(above)}}};
  if (more_is_better && is_rate && (above == "ops" || above == "iter"))
    return {{"real_time", {NanosIn(below) / value}}};

  if (const absl::StatusOr<int64_t> bytes = ParseBytes("1" + above);
      bytes.ok() && above.ends_with('B')) {
    value *= static_cast<double>(*bytes);
    above = "B";
  }
  if (is_rate) value *= kSecond / NanosIn(std::exchange(below, "s"));
  return {{more_is_better ? kScoreFigure : kCostFigure, {value}},
          VersionFigure(above + "/" + below)};
}

StoredRun RunOfEntry(const ForeignJson& entry, const std::string& suite) {
  StoredRun run{.machine = {{"suite", suite}},
                .date = DateFromMillis(NumberAt(entry, "date")),
                .commit = TextAt(entry, "commit/id"),
                .tree = TextAt(entry, "commit/tree_id")};
  const std::string tool = TextAt(entry, "tool");
  for (const ForeignJson& row : ListAt(entry, "benches")) {
    const std::string name = TextAt(row, "name");
    std::vector<Figure> figures = FiguresOfRow(row, tool);
    // Go's row is followed by one for each of its figures, as in "BenchmarkZip - B/op".
    const std::string unit = TextAt(row, "unit");
    if (tool == "go" && !run.samples.empty() &&
        name == run.samples.back().first.name + " - " + unit) {
      if (figures.front().name != "real_time")
        run.samples.back().second.figures.push_back({unit, {ValueOfRow(row)}});
      continue;
    }
    // A row without a number fails alone, so that the file's other runs stay readable.
    run.samples.emplace_back(BenchmarkId{name},
                             std::isfinite(figures.front().repetitions.front())
                                 ? Sample{.iterations = 1, .figures = std::move(figures)}
                                 : Sample{Sample::State::kFailed, "its value is no number"});
  }
  return run;
}

}  // namespace

std::vector<StoredRun> ImportBenchmarkAction(const ForeignJson& file) {
  std::vector<StoredRun> runs;
  for (const auto& suite : ValueAt(file, "entries").items()) {
    for (const ForeignJson& entry : ListAt(suite.value(), ""))
      runs.push_back(RunOfEntry(entry, suite.key()));
  }
  return runs;
}

}  // namespace xla_dev

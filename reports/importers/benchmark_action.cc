#include <cmath>
#include <map>

#include <absl/strings/numbers.h>
#include <re2/re2.h>

#include "reports/formats/json.h"
#include "reports/importers/importer.h"
#include "xla_dev/base/clock.h"

// The data.js of github-action-benchmark, which has every run of several suites.
namespace xla_dev {
namespace {

// 0 for what is no unit of time.
double NanosIn(const std::string& unit) {
  static const std::map<std::string, double> kUnits = {
      {"ps", 1e-3},       {"ns", 1},     {"nsec", 1},
      {"nanoseconds", 1}, {"us", 1e3},   {"µs", 1e3},
      {"μs", 1e3},        {"usec", 1e3}, {"microseconds", 1e3},
      {"ms", 1e6},        {"msec", 1e6}, {"milliseconds", 1e6},
      {"s", 1e9},         {"sec", 1e9},  {"second", 1e9},
      {"seconds", 1e9}};
  const auto found = kUnits.find(Lowercase(unit));
  return found == kUnits.end() ? 0 : found->second;
}

Figure FigureOfRow(const Json& row, const std::string& tool) {
  // Go puts its other figures after the unit.
  static const RE2 fraction(R"(\s*([^\s/]*)/?(\S*))");
  std::string above;
  std::string below;
  RE2::PartialMatch(TextAt(row, "unit"), fraction, &above, &below);
  double value = NumberAt(row, "value");
  if (std::isnan(value) && !absl::SimpleAtod(TextAt(row, "value"), &value)) value = NAN;
  if (tool == "customBiggerIsBetter") return {kScoreFigure, {value}};
  if (NanosIn(above) > 0) return {"real_time", {value * NanosIn(above)}};
  if (NanosIn(below) == 0 || tool == "customSmallerIsBetter") return {kCostFigure, {value}};
  if ((above == "ops" || above == "iter") && value > 0)
    return {"real_time", {NanosIn(below) / value}};
  return {kScoreFigure, {value}};
}

StoredRun RunOfEntry(const Json& entry, const std::string& suite) {
  StoredRun run{.machine = {{"suite", suite}},
                .date = DateFromMillis(NumberAt(entry, "date")),
                .commit = TextAt(entry, "commit/id"),
                .tree = TextAt(entry, "commit/tree_id")};
  const std::string tool = TextAt(entry, "tool");
  for (const Json& row : ListAt(entry, "benches")) {
    const std::string name = TextAt(row, "name");
    Figure figure = FigureOfRow(row, tool);
    // Go's row is followed by one for each of its figures, as in "BenchmarkZip - B/op".
    const std::string unit = TextAt(row, "unit");
    if (tool == "go" && !run.samples.empty() &&
        name == run.samples.back().first.name + " - " + unit) {
      if (figure.name != "real_time")
        run.samples.back().second.figures.push_back({unit, figure.repetitions});
      continue;
    }
    // One such row must not make the file's other runs unreadable.
    run.samples.emplace_back(BenchmarkId{name}, std::isfinite(figure.repetitions.front())
        ? Sample{.iterations = 1, .figures = {std::move(figure)}} : Sample{Sample::State::kFailed, "its value is no number"});
  }
  return run;
}

}  // namespace

std::vector<StoredRun> ImportBenchmarkAction(const Json& file) {
  std::vector<StoredRun> runs;
  for (const auto& suite : ValueAt(file, "entries").items()) {
    for (const Json& entry : ListAt(suite.value(), ""))
      runs.push_back(RunOfEntry(entry, suite.key()));
  }
  return runs;
}

}  // namespace xla_dev

#include <cmath>
#include <set>

#include <nlohmann/json.hpp>

#include "reports/importers/importer.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// One failed run fails the whole sample. The exit code is null if a signal ended the run.
Sample UnlessARunFailed(const std::vector<double>& exit_codes, Sample sample) {
  const auto failures = std::ssize(exit_codes) - std::ranges::count(exit_codes, 0);
  if (failures == 0) return sample;
  return {Sample::State::kFailed,
          fmt::format("{} of its {} runs did not exit with 0", failures, exit_codes.size())};
}

std::vector<double> EachNumberAt(const ForeignJson& list, std::string_view path) {
  std::vector<double> numbers;
  for (const ForeignJson& entry : list) numbers.push_back(NumberAt(entry, path));
  return numbers;
}

// memory_usage_byte is not read, because it is the peak of all the commands so far.
Sample SampleOfVersion1(const ForeignJson& result) {
  Sample sample{.iterations = 1,
                .figures = {TimeFigure(EachNumberAt(ListAt(result, "times"), ""),
                                       NumberAt(result, "median"), NumberAt(result, "mean"))}};
  if (const double cpu = NumberAt(result, "user") + NumberAt(result, "system"); !std::isnan(cpu))
    sample.figures.push_back({"cpu_time", {cpu * kSecond}});
  return UnlessARunFailed(EachNumberAt(ListAt(result, "exit_codes"), ""), std::move(sample));
}

absl::StatusOr<Sample> SampleOfVersion2(const ForeignJson& result) {
  const ForeignJson& runs = ListAt(result, "measurements");
  const ForeignJson& summary = ValueAt(result, "summary/time_wall_clock");
  std::set<std::string> units = {TextAt(summary, "unit")};
  for (const ForeignJson& run : runs) units.insert(TextAt(run, "time_wall_clock/unit"));
  for (const std::string& unit : units) {
    if (unit.empty() || unit == "second") continue;
    return InvalidArgument("its times are in {}, where hyperfine writes seconds", Quote(unit));
  }
  Sample sample{.iterations = 1,
                .figures = {TimeFigure(EachNumberAt(runs, "time_wall_clock/value"),
                                       NumberAt(summary, "median"), NumberAt(summary, "mean"))}};
  const double cpu =
      NumberAt(result, "summary/time_user/mean") + NumberAt(result, "summary/time_system/mean");
  if (!std::isnan(cpu)) sample.figures.push_back({"cpu_time", {cpu * kSecond}});
  return UnlessARunFailed(EachNumberAt(runs, "exit_code"), std::move(sample));
}

}  // namespace

absl::StatusOr<StoredRun> ImportHyperfine(const ForeignJson& file) {
  const double version = NumberAt(file, "schema_version");
  if (version > 2)
    return InvalidArgument("it has hyperfine's schema {}, and this xla-dev reads up to 2", version);
  StoredRun run;
  std::set<std::string> commits;
  for (const ForeignJson& result : ListAt(file, "results")) {
    XLA_DEV_ASSIGN_OR_RETURN(Sample sample,
                             version == 2 ? SampleOfVersion2(result) : SampleOfVersion1(result));
    const std::string name = TextAt(result, "name");
    run.samples.emplace_back(BenchmarkId{name.empty() ? TextAt(result, "command") : name},
                             std::move(sample));
    commits.insert(TextAt(result, "parameters/commit") + TextAt(result, "parameters/commit/value"));
  }
  commits.erase("");
  if (commits.size() == 1) run.commit = *commits.begin();
  return run;
}

}  // namespace xla_dev

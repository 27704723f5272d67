#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "reports/importers/importer.h"

namespace xla_dev {
namespace {

Sample SampleOfTest(const ForeignJson& test) {
  std::vector<double> rounds;
  for (const ForeignJson& round : ListAt(test, "stats/data")) rounds.push_back(NumberAt(round, ""));
  const double iterations = NumberAt(test, "stats/iterations");
  Sample sample{
      .iterations = iterations >= 0 && iterations < 1e18 ? std::llround(iterations) : 0,
      .figures = {TimeFigure(rounds, NumberAt(test, "stats/median"), NumberAt(test, "stats/mean"))},
      .label = TextAt(test, "group")};
  for (const auto& counter : ValueAt(test, "extra_info").items()) {
    if (counter.value().is_number() && counter.key() != "real_time")
      sample.figures.push_back({counter.key(), {counter.value().get<double>()}});
  }
  return sample;
}

}  // namespace

StoredRun ImportPytestBenchmark(const ForeignJson& file) {
  const ForeignJson& machine = ValueAt(file, "machine_info");
  const double cores = NumberAt(machine, "cpu/count");
  const std::string cpu = TextAt(machine, "cpu/brand_raw");
  const std::string commit = TextAt(file, "commit_info/id");
  StoredRun run{.machine = {{kPythonFact, TextAt(machine, "python_version")},
                            {"Python implementation", TextAt(machine, "python_implementation")},
                            {"operating system", TextAt(machine, "system")},
                            {kCoresFact, std::isnan(cores) ? "" : fmt::to_string(cores)},
                            {kCpuFact, cpu.empty() ? TextAt(machine, "cpu/brand") : cpu}},
                .date = TextAt(file, "datetime"),
                .host = TextAt(machine, "node"),
                .commit = commit == "unversioned" || commit == "unknown" ? "" : commit};
  for (const ForeignJson& test : ListAt(file, "benchmarks"))
    run.samples.emplace_back(BenchmarkId{TextAt(test, "fullname")}, SampleOfTest(test));
  return run;
}

}  // namespace xla_dev

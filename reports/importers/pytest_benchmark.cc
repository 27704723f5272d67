#include <cmath>
#include <utility>

#include "reports/importers/google_benchmark/readers.h"
#include "reports/importers/importer.h"

namespace xla_dev {
namespace {

class PytestImporter final : public Importer {
 public:
  using Importer::Importer;

 private:
  struct Test {
    std::string name;
    Sample sample;
    std::vector<double> rounds;
    double median = NAN;
    double mean = NAN;
  };

  void Read(std::string_view path, const Scalar& value) override {
    constexpr std::string_view kTests = "/benchmarks/*/";
    if (path.starts_with(kTests)) return ReadTest(path.substr(kTests.size()), value);
    Machine& machine = run().machine;
    if (path == "/datetime") run().date = TextIn(value);
    if (path == "/machine_info/node") run().host = TextIn(value);
    if (path == "/machine_info/python_version") machine["Python version"] = TextIn(value);
    if (path == "/machine_info/cpu/count") machine[kCoresFact] = fmt::to_string(NumberIn(value));
    if (path == "/machine_info/cpu/brand_raw" || path == "/machine_info/cpu/brand")
      machine[kCpuFact] = TextIn(value);
    if (path == "/commit_info/id" && TextIn(value) != "unversioned" && TextIn(value) != "unknown")
      run().commit = TextIn(value);
  }

  void ReadTest(std::string_view key, const Scalar& value) {
    constexpr std::string_view kCounters = "extra_info/";
    const double number = NumberIn(value);
    if (key == "stats/data/*") return test_.rounds.push_back(number);
    if (key == "fullname") test_.name = TextIn(value);
    if (key == "group") test_.sample.label = TextIn(value);
    if (key == "stats/median") test_.median = number;
    if (key == "stats/mean") test_.mean = number;
    if (key == "stats/iterations" && number >= 0 && number < 1e18)
      test_.sample.iterations = std::llround(number);
    if (key.starts_with(kCounters) && !std::isnan(number) &&
        key.find('/', kCounters.size()) == std::string_view::npos)
      test_.sample.figures.push_back({std::string(key.substr(kCounters.size())), {number}});
  }

  absl::Status End(std::string_view path) override {
    if (path != "/benchmarks/*") return absl::OkStatus();
    Test test = std::exchange(test_, {});
    std::vector<Figure>& figures = test.sample.figures;
    std::erase_if(figures, [](const Figure& counter) { return counter.name == "real_time"; });
    figures.insert(figures.begin(), TimeFigure(test.rounds, test.median, test.mean));
    return Add(test.name, std::move(test.sample));
  }

  Test test_;
};

}  // namespace

absl::StatusOr<StoredRun> ImportPytestBenchmark(const FoundReport& report) {
  // Python writes a parameter that is not finite as a bare word.
  std::string text(report.text);
  RepairJsonWords(text);
  return PytestImporter({.text = text, .origin = report.origin}).Import();
}

}  // namespace xla_dev

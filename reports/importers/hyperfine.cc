#include <cmath>
#include <set>
#include <utility>

#include "reports/importers/importer.h"
#include "xla_dev/base/clock.h"

namespace xla_dev {
namespace {

// Its memory_usage_byte is not read: that is the peak of all the commands so far, not of one.
class HyperfineImporter final : public Importer {
 public:
  using Importer::Importer;

 private:
  struct Result {
    std::string command;
    std::vector<double> times;
    double median = NAN;
    double mean = NAN;
    double cpu = 0;
    int failures = 0;
  };

  void Read(std::string_view path, const Scalar& value) override {
    if (!path.starts_with("/results/*/")) return;
    const std::string_view key = path.substr(std::string_view("/results/*/").size());
    if (key == "command") result_.command = TextIn(value);
    if (key == "times/*") result_.times.push_back(NumberIn(value));
    if (key == "median") result_.median = NumberIn(value);
    if (key == "mean") result_.mean = NumberIn(value);
    if (key == "user" || key == "system") result_.cpu += NumberIn(value);
    // The code is null for a run that a signal ended.
    if (key == "exit_codes/*" && NumberIn(value) != 0) ++result_.failures;
    if (key == "parameters/commit") commits_.insert(TextIn(value));
  }

  absl::Status End(std::string_view path) override {
    if (path.empty() && commits_.size() == 1) run().commit = *commits_.begin();
    if (path != "/results/*") return absl::OkStatus();
    const Result result = std::exchange(result_, {});
    if (result.failures > 0) {
      return Add(result.command,
                 {Sample::State::kFailed, fmt::format("{} of its {} runs did not exit with 0",
                                                      result.failures, result.times.size())});
    }
    return Add(result.command, {.iterations = 1,
                                .figures = {TimeFigure(result.times, result.median, result.mean),
                                            {"cpu_time", {result.cpu * kSecond}}}});
  }

  Result result_;
  std::set<std::string> commits_;
};

}  // namespace

absl::StatusOr<StoredRun> ImportHyperfine(const FoundReport& report) {
  return HyperfineImporter(report).Import();
}

}  // namespace xla_dev

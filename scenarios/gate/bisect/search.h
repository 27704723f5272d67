#pragma once

#include <functional>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "reports/gate/bisect_report.h"
#include "scenarios/gate/program_pair.h"

namespace xla_dev::gate {

struct SearchOptions {
  Harness harness = Harness::kCommand;
  std::string command_name;  // The benchmark's name, if a command is timed whole.
  Filter filter;
  double threshold = kDefaultThreshold;
  TimingOptions timing;
  // Installs or builds a version, and gives its command. After Aborted, the version is skipped.
  std::function<absl::StatusOr<SideCommand>(size_t version)> prepare;
  std::function<void(const std::string&)> observer;
};

// Finds the versions at which benchmarks changed. It halves a range with a few pairs at a time, and
// then lets the gate's rules judge the two neighbours on new pairs. What that step leaves
// unexplained on either side of it is searched in the same way.
class StepSearch {
 public:
  struct Step {
    size_t before;
    size_t after;
    BenchmarkSamples samples;
    BenchmarkVerdict verdict;
  };

  // The versions are `report.versions`. The search notes in `report` what it has tried, skipped and
  // not settled.
  StepSearch(SearchOptions options, Launcher& launcher, BisectReport& report);

  // InvalidArgument if no two versions can be compared. The steps so far outlast any error.
  absl::Status Run();

  const std::vector<Step>& steps() const { return steps_; }
  // The version must be one of a step's.
  Runner& runner(size_t version) { return *versions_[version].runner; }

 private:
  struct Version {
    bool was_tried = false;
    Side side;
    std::optional<Runner> runner;
    std::set<std::string> measured;  // The benchmarks that have never failed in it.
  };

  std::string Name(size_t version) const { return ShortVersion(report_.versions[version]); }
  absl::Status Try(size_t version);
  void Skip(size_t version, const std::string& reason);
  // The version nearest the middle of those between the two that can run the benchmark.
  absl::StatusOr<std::optional<size_t>> FindMiddle(size_t before, size_t after,
                                                   const std::string& name);
  absl::StatusOr<size_t> FindEnd(size_t outermost, int direction);

  // Aborted if a version fails. It is then no longer used for that benchmark.
  absl::Status AddPair(size_t before, size_t after, std::span<Step* const> steps);
  absl::StatusOr<std::vector<Step>> Compare(size_t before, size_t after,
                                            const std::vector<std::string>& names);
  // The log of the ratio, measured only until it is clear on which side of `cut` it lies.
  absl::StatusOr<double> Estimate(size_t before, size_t after, const std::string& name, double cut);
  void Keep(const Step& step);
  absl::Status SearchWithin(const Step& range);
  absl::Status SearchBenchmark(const Step& whole, bool may_probe_middle);

  const SearchOptions options_;
  Launcher& launcher_;
  BisectReport& report_;
  std::vector<Version> versions_;
  std::vector<Step> steps_;
  std::mt19937_64 random_{std::random_device()()};
};

}  // namespace xla_dev::gate

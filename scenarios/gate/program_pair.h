#pragma once

#include <map>
#include <random>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "scenarios/gate/gate.h"
#include "scenarios/gate/runner.h"

namespace xla_dev::gate {

// Whether both sides measured it the last time.
bool CanGoOn(const BenchmarkSamples& benchmark);

// One program on both sides, with the samples of its benchmarks.
class ProgramPair {
 public:
  // Is called before each process or pair of them, with the name of its first benchmark.
  using Activity = absl::FunctionRef<void(const std::string& name)>;

  ProgramPair(BothSides<Runner> runners, const GateOptions& options)
      : runners_(std::move(runners)), options_(&options) {}

  BothSides<Runner>& runners() { return runners_; }

  // Runs each of `chosen` once on each side. That shows what works, and how many iterations fill
  // the minimum time.
  absl::StatusOr<std::vector<BenchmarkSamples>> Calibrate(
      const absl::flat_hash_set<std::string>& chosen, Activity activity,
      std::vector<std::string>& warnings);

  // Runs briefly what Calibrate ran without a crash on that side. Returns whether all that was
  // measured then is measured again.
  absl::StatusOr<bool> Rehearse(Runner& runner) const;

  // Decides how many benchmarks share a process. `open` are those of Calibrate that can go on.
  absl::StatusOr<GateForecast> ChooseProcesses(std::span<BenchmarkSamples* const> open);

  // Adds a pair to each of `open`.
  absl::Status RunRound(std::span<BenchmarkSamples* const> open, std::mt19937_64& random,
                        Activity activity);

 private:
  absl::StatusOr<Samples> RunEverything(Runner& runner, std::vector<std::string> names,
                                        const Samples& expected, Activity activity,
                                        std::vector<std::string>& warnings);
  size_t MostInOneProcess(const Runner& runner, Names names) const;
  absl::Status RetryBasesCrashes(std::vector<BenchmarkSamples>& benchmarks);
  absl::Status RunPair(Names names, std::span<BenchmarkSamples* const> served,
                       bool candidate_first);

  BothSides<Runner> runners_;
  const GateOptions* options_;

  struct {
    Nanos wall = 0;
    double processes = 0;
    double benchmarks = 0;
  } calibration_;
  BothSides<std::map<std::string, Sample::State>> calibrated_;  // By name.
  size_t per_process_ = 1;
  absl::flat_hash_map<std::string, int64_t> iterations_;
  absl::flat_hash_map<std::string, int64_t> work_;  // What BASE chose, of the cases that calibrate.
};

}  // namespace xla_dev::gate

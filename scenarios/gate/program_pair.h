#pragma once

#include <map>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "reports/gate/samples.h"
#include "scenarios/gate/gate.h"
#include "scenarios/gate/sources/source.h"

namespace xla_dev::gate {

using Samples = std::vector<std::pair<BenchmarkId, Sample>>;

// One program on one side. Its functions take and give names as the report has them.
class Runner {
 public:
  // A null `source` has no benchmarks. `side` learns the machines and commits that the program
  // reports.
  Runner(std::string role, std::unique_ptr<Source> source, Side& side);

  // Puts `suffix` after each of `shared`, the names that other programs have too.
  void Qualify(const absl::flat_hash_set<std::string>& shared, const std::string& suffix);

  const std::string& role() const { return role_; }
  const std::vector<std::string>& names() const { return names_; }
  bool takes_counts() const { return source_ && source_->takes_counts(); }
  Nanos last_wall() const { return last_wall_; }

  size_t MostThatFit(Names names) const { return source_->MostThatFit(names); }
  absl::StatusOr<std::vector<std::string>> BenchmarksAmong(Names lines) const;

  // After a crash, reruns each of `names` alone and blames those that crash again, or else all.
  absl::StatusOr<Samples> Measure(Names names, const TimingOptions& timing);

  // Counts what JAX compiles and plans for a benchmark. Its later samples then have those figures.
  absl::Status Count(const std::string& name, Nanos timeout);

  // Where one run of a benchmark spends its time. Nothing if the benchmark does not use JAX. With a
  // `save_folder`, the report names the heaviest programs, which are saved there.
  absl::StatusOr<std::optional<profile::ProfileReport>> Profile(
      const std::string& name, const profile::Recorder::Options& options, int calls, Nanos timeout);

  // The program's own name for one of names().
  std::string OwnName(const std::string& name) const;

 private:
  std::vector<std::string> OwnNames(Names names) const;

  std::string role_;
  std::unique_ptr<Source> source_;
  Side* side_;
  std::vector<std::string> names_;
  absl::flat_hash_set<std::string> qualified_;
  std::string suffix_;
  absl::flat_hash_map<std::string, std::vector<Figure>> counts_;
  bool has_reported_ = false;
  Nanos last_wall_ = 0;
};

// Profiles both sides of a benchmark that has regressed, and says why. Nothing unless both use JAX.
absl::StatusOr<std::optional<profile::Explanation>> ExplainRegression(
    Runner& base, Runner& candidate, const BenchmarkSamples& benchmark,
    const BenchmarkVerdict& verdict, const std::vector<std::string>& changed_files, Nanos timeout);

// Whether both sides measured the benchmark in its latest run.
bool CanGoOn(const BenchmarkSamples& benchmark);

// One program on both sides, with the samples of its benchmarks.
class ProgramPair {
 public:
  // Called before each process or pair of processes, with the name of its first benchmark.
  using Activity = absl::FunctionRef<void(const std::string& name)>;

  ProgramPair(BothSides<Runner> runners, const GateOptions& options)
      : runners_(std::move(runners)), options_(&options) {}

  BothSides<Runner>& runners() { return runners_; }

  // Runs each of `chosen` once on each side. That shows what works, and how many iterations fill
  // the minimum time.
  absl::StatusOr<std::vector<BenchmarkSamples>> Calibrate(
      const absl::flat_hash_set<std::string>& chosen, Activity activity,
      std::vector<std::string>& warnings);

  // Runs briefly what Calibrate ran without a crash on that side. Returns whether every benchmark
  // that was measured then has run again without a crash.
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
  // The work that BASE chose for each case that calibrates its own.
  absl::flat_hash_map<std::string, int64_t> work_;
};

}  // namespace xla_dev::gate

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/importers/read_run.h"
#include "reports/importers/run.h"

namespace xla_dev::gate {

// One benchmark, with a sample for each process that should have run it. In paired samples, the
// same index on both sides is a pair.
struct BenchmarkSamples {
  BenchmarkId id;
  std::vector<Sample> base;
  std::vector<Sample> candidate;
  std::vector<bool> candidate_first;  // The order within each pair.
};

struct Side {
  void AddMachine(const Machine& machine);

  std::string source;             // A path or a command.
  std::vector<Machine> machines;  // Each different one.
};

// All that a verdict rests on, apart from the policy.
struct GateSamples {
  bool paired = false;
  uint64_t seed = 0;  // Of the pairs' orders.
  bool interrupted = false;
  bool out_of_budget = false;
  std::vector<std::string> shared_run;  // The two files of a run that is on both sides, if one is.
  Side base;
  Side candidate;
  std::vector<BenchmarkSamples> benchmarks;
  std::vector<std::string> warnings;
};

// Lines up stored runs by their benchmarks' names.
GateSamples Collate(StoredRuns base, StoredRuns candidate);

// Refuses figures from different platforms, or from devices that were loaded differently.
absl::Status CheckComparable(const GateSamples& samples);

// Empty for programs other than xla-dev.
std::string PlatformOf(const GateSamples& samples);

// Whether BASE has the benchmark only because of its number of cores, which NEW does not have.
bool FollowsBasesCores(const GateSamples& samples, const std::string& name);

// A sentence for each way in which the machines or the builds differ.
std::vector<std::string> DescribeDifferences(const GateSamples& samples);

}  // namespace xla_dev::gate

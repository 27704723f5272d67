#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "reports/importers/read_run.h"
#include "reports/importers/run.h"
#include "reports/profile/profile_report.h"

namespace xla_dev::gate {

// One benchmark, with a sample for each process that should have run it. In paired samples, the
// same index on both sides is a pair.
struct BenchmarkSamples {
  // The first label in NEW's samples, or else in BASE's.
  std::string label() const;
  // "BM_zip/0 (html)".
  std::string NameAndLabel() const {
    return id.Label() + (label().empty() ? "" : " (" + label() + ")");
  }

  BenchmarkId id;
  std::vector<Sample> base;
  std::vector<Sample> candidate;
  std::vector<bool> candidate_first;  // For each pair, whether NEW ran first.
  // Why NEW is slower. Absent unless both sides were profiled.
  std::optional<profile::Explanation> explanation;
};

struct Side {
  void AddMachine(const Machine& machine);
  void AddCommit(const std::string& one);
  // "9dafd68, the merge base with main". Empty if the commit is not known.
  std::string DescribeCommit() const;

  std::string source;             // A path or a command.
  std::vector<Machine> machines;  // Each distinct machine, once.
  std::string commit;             // Several commits are separated by spaces.
  std::string commit_note;        // "with uncommitted changes".
};

// The part of a suite that one job gates.
struct Shard {
  size_t number = 1;
  size_t count = 1;
  size_t suite_size = 0;  // Counts the benchmarks of all shards, which share the false-alarm risk.
};

// All that a verdict rests on, apart from the policy.
struct GateSamples {
  bool paired = false;
  // True if one command runs in two checkouts. A benchmark that only NEW can run is then new.
  bool of_checkouts = false;
  uint64_t seed = 0;  // Seeds the order within each pair.
  bool interrupted = false;
  bool out_of_budget = false;
  bool stopped_at_failure = false;
  Shard shard;
  std::vector<std::string> shared_run;  // If both sides have the same run, its two files.
  Side base;
  Side candidate;
  std::vector<BenchmarkSamples> benchmarks;
  std::vector<std::string> changed_files;  // Only if a regression has no explanation.
  std::vector<std::string> warnings;
};

// Lines up stored runs by their benchmarks' names.
GateSamples Collate(StoredRuns base, StoredRuns candidate);

// Sets two reports of `profile` side by side, as one run each of one benchmark.
GateSamples Collate(const profile::ProfileReport& base, const profile::ProfileReport& candidate);

// Refuses figures from different platforms, or from devices that were loaded differently.
absl::Status CheckComparable(const GateSamples& samples);

// The platform that NEW ran on. Empty for programs other than xla-dev.
std::string PlatformOf(const GateSamples& samples);

// Whether BASE has the benchmark only because of its number of cores, which NEW does not have.
bool FollowsBasesCores(const GateSamples& samples, const std::string& name);

// A sentence for each way in which the machines or the builds differ.
std::vector<std::string> DescribeDifferences(const GateSamples& samples);

}  // namespace xla_dev::gate

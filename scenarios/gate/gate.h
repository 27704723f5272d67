#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/gate/judge.h"
#include "reports/gate/samples.h"
#include "reports/policy/policy.h"
#include "scenarios/gate/checkouts.h"
#include "scenarios/gate/sources/source.h"
#include "scenarios/worker/messages.h"
#include "system/filter.h"
#include "xla_dev/base/clock.h"

namespace xla_dev::gate {

struct GateOptions {
  Harness harness = Harness::kBenchmark;
  std::vector<BothSides<SideCommand>> programs;
  BothSides<Side> sides;  // What is known of them beforehand.
  // For a gate of two commits. Null for one of two commands.
  const Checkouts* checkouts = nullptr;
  Period new_build;
  std::vector<Filter> may_share;  // Files that are known to hold none of the code under test.
  std::vector<std::string> warnings;
  // Its patterns must each match a benchmark. Unlike the policy that judges, it is the one in NEW.
  Policy written_policy;
  Filter filter;
  Shard shard;
  TimingOptions timing;
  Nanos budget = 0;        // 0 is none.
  size_t per_process = 0;  // How many benchmarks one process runs; 0 goes by its start-up.
  bool fails_fast = false;
  bool only_proves_own_code = false;  // The gate ends before it runs any pair.
  uint64_t seed = 0;
};

struct GateForecast {
  size_t benchmarks = 0;
  size_t per_process = 1;
  Nanos round = 0;  // One pair for each benchmark.
};

struct GateObserver {
  std::function<void(const GateForecast&)> forecast;
  // A milestone is a round after which benchmarks were decided.
  std::function<void(double share_done, const std::string& activity, bool is_milestone)> progress;
  // Is told of each benchmark that fails the gate, as soon as that is certain.
  std::function<void(const GateSamples&, std::span<const BenchmarkVerdict>)> failures;
};

// Runs the two sides in randomised pairs of fresh processes, until `policy` has decided every
// benchmark. The end of the budget or a stop signal leaves the samples short, and is no error.
absl::StatusOr<GateSamples> GatherPairs(const GateOptions& options, const Policy& policy,
                                        const GateObserver& observer);

}  // namespace xla_dev::gate

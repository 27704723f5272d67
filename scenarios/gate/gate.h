#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <absl/status/statusor.h>

#include "reports/gate/policy.h"
#include "reports/gate/samples.h"
#include "scenarios/worker/timing_options.h"
#include "system/filter.h"
#include "xla_dev/base/clock.h"

namespace xla_dev::gate {

struct GateOptions {
  std::string base;  // Commands, as typed.
  std::string candidate;
  Filter filter;
  TimingOptions timing = {.repetitions = 5, .min_time = 4 * kMillisecond, .timeout = 120 * kSecond};
  Nanos budget = 0;        // 0 is none.
  size_t per_process = 0;  // How many benchmarks one process runs; 0 goes by its start-up.
  uint64_t seed = 0;
};

struct GateForecast {
  size_t benchmarks;
  size_t per_process;
  Nanos start_up;  // Of one process.
  Nanos round;     // One pair for each benchmark.
};

struct GateObserver {
  std::function<void(const GateForecast&)> forecast;
  std::function<void(double share_done, const std::string& activity)> progress;
};

// Runs the two programs in randomised pairs of fresh processes, until `policy` has decided every
// benchmark. The end of the budget or a stop signal leaves the samples short, and is no error.
absl::StatusOr<GateSamples> GatherPairs(const GateOptions& options, const Policy& policy,
                                        const GateObserver& observer);

}  // namespace xla_dev::gate

#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <absl/status/statusor.h>

#include "xla_dev/base/clock.h"
#include "xla_dev/stream_executor/platform.h"

// Many threads run random graphs of work on one device, with faults, against a sequential model.
namespace xla_dev::run {

struct StressTally {
  int64_t operations = 0;
  int64_t faults = 0;       // Injected.
  int64_t completions = 0;  // Each of these fired exactly once.
  int64_t verified = 0;     // Results that arrived, and were right.
  int64_t spoilt = 0;       // Results that carried an injected error instead.
  // A hash of the operations that were drawn. It depends on the seed alone, and not on timing.
  uint64_t fingerprint = 0;
  std::string without_variables;  // Why variables were left out, if they were.
};

struct StressOptions {
  int ordinal = 0;
  uint64_t seed = 0;
  int threads = 8;
  // The run stops at whichever limit comes first, after a whole round. 0 is no limit.
  Nanos duration = 0;
  int64_t operations = 0;
  // Called after each round. It stops the run by giving false.
  std::function<bool(const StressTally&)> go_on = [](const StressTally&) { return true; };
  // Called at once with each failure, on any thread, since a failed run may never end.
  std::function<void(const absl::Status&)> on_failure = [](const absl::Status&) {};
};

absl::StatusOr<StressTally> RunStress(Platform& platform, const StressOptions& options);

}  // namespace xla_dev::run

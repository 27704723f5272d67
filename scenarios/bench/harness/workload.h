#pragma once

#include <cstdint>

#include "scenarios/bench/harness/params.h"
#include "scenarios/bench/harness/turn.h"

namespace xla_dev::bench {

// One case, set up and ready to be measured.
class Workload {
 public:
  struct Traits {
    int64_t bytes_per_operation = 0;  // 0 where throughput counts operations.
    int64_t fewest_operations = 1;    // In a turn, unless the user has fixed the count.
    int64_t fewest_turns = 1;         // In a repetition.
    Params derived;                   // What set-up found out, for the row's `params`.
    bool needs_warm_up = true;  // Not if set-up has done that, and one operation fills a turn.
  };

  virtual ~Workload() = default;
  virtual Traits traits() const { return {}; }

  // An error, wrong data included, fails the case.
  virtual absl::Status TakeTurn(Turn& turn) = 0;
};

}  // namespace xla_dev::bench

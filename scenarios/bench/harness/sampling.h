#pragma once

#include "scenarios/bench/harness/plan.h"

namespace xla_dev::bench {

// In how many processes each group is measured.
struct Sampling {
  // By default. `spent` is how long the survey took.
  static Sampling For(const std::vector<Stage>& stages, bool quick, Nanos spent);

  int fewest = 1;
  int usual = 1;  // With fewer, an interval may be narrow by chance.
  int most = 1;
  Nanos shortest = 0;  // Until then, groups that are sure get more too.
  Nanos budget = 0;    // Of the whole run. Past it, no group gets more than the fewest.
};

}  // namespace xla_dev::bench

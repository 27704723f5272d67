#pragma once

#include <optional>
#include <vector>

#include "scenarios/bench/harness/supervisor.h"

namespace xla_dev::bench {

// Compares each program's time under later engines with that under the first, and says why the
// slower of two engines or two programs is slower. The findings go to the later of their outcomes.
// Gives the explanation of the largest difference, or nothing if no two rivals were profiled.
std::optional<profile::Explanation> CompareRivals(std::vector<Outcome>& outcomes);

}  // namespace xla_dev::bench

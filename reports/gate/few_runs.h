#pragma once

#include <cstddef>
#include <span>

#include "reports/gate/benchmark_verdict.h"
#include "reports/gate/costs.h"

namespace xla_dev {

// A few stored runs say little of a benchmark's scatter, so the other benchmarks are asked. What is
// unsettled may become regressed or suspect. There is a ruling for each contest.
void WeighAgainstOthers(std::span<const ContestCosts> contests, size_t gated,
                        std::span<Ruling> rulings);

}  // namespace xla_dev

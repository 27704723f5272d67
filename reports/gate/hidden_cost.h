#pragma once

// Costs that a median hides: one that is periodic, a stall, or a process in ten that is slow. Each
// function revises a ruling that the medians gave.

#include <cstddef>
#include <span>

#include "reports/gate/benchmark_verdict.h"
#include "reports/gate/costs.h"

namespace xla_dev {

// Looks from `first_look` pairs on.
void FindHiddenCostInPairs(const ContestCosts& costs, size_t first_look, size_t gated,
                           Ruling& ruling);

// For stored runs, with a ruling for each contest. The others show how often BASE is slow by
// chance.
void FindHiddenCostInRuns(std::span<const ContestCosts> contests, size_t gated,
                          std::span<Ruling> rulings);

}  // namespace xla_dev

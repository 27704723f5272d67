#pragma once

// Costs that a median hides: one that is periodic, a stall, or a process in ten that is slow. Each
// function revises a verdict that the medians gave.

#include <cstddef>
#include <span>

#include "reports/gate/benchmark_verdict.h"
#include "reports/gate/costs.h"

namespace xla_dev::gate {

// Looks from `first_checkpoint` pairs on.
void FindHiddenCostInPairs(const BenchmarkCosts& costs, size_t first_checkpoint, size_t gated,
                           BenchmarkVerdict& verdict);

// For stored runs, with a verdict for each benchmark. The others show how often BASE is slow by
// chance.
void FindHiddenCostInRuns(std::span<const BenchmarkCosts> benchmarks, size_t gated,
                          std::span<BenchmarkVerdict> verdicts);

}  // namespace xla_dev::gate

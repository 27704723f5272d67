#pragma once

#include <cstddef>
#include <span>

#include "reports/gate/benchmark_verdict.h"
#include "reports/gate/costs.h"

namespace xla_dev::gate {

// A few stored runs say little of a benchmark's scatter, so the other benchmarks are asked. What is
// unsettled may become regressed or suspect. There is a verdict for each benchmark.
void WeighAgainstOthers(std::span<const BenchmarkCosts> benchmarks, size_t gated,
                        std::span<BenchmarkVerdict> verdicts);

}  // namespace xla_dev::gate

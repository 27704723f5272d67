#pragma once

#include <cstdint>
#include <memory>

#include "scenarios/bench/harness/scenario.h"

// The parts of the scenario `transfer`.
namespace xla_dev::bench::transfer {

// A tuple is this many tuples of this many arrays.
inline constexpr int64_t kTupleFanOut = 8;

// The rows of the squarest matrix of 32-bit elements that takes exactly `bytes`; 0 if only a
// single row does, which has nothing to transpose.
int64_t MatrixRows(int64_t bytes);

absl::StatusOr<std::unique_ptr<Workload>> SetUp(RuntimeTestbed& group, const Params& params);

}  // namespace xla_dev::bench::transfer

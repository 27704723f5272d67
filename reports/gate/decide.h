#pragma once

// The statistical rules for a benchmark that both sides measured, from its own samples.

#include <array>
#include <cstddef>

#include "reports/gate/benchmark_verdict.h"
#include "reports/gate/costs.h"
#include "reports/stats/shift.h"

namespace xla_dev::gate {

// The numbers of pairs at which a benchmark is tested.
inline constexpr std::array<size_t, 5> kCheckpoints = {20, 40, 80, 160, 320};
// The later checkpoints are only for a cost that the medians hide.
inline constexpr size_t kMedianCheckpoints = 3;
inline constexpr size_t kUsualMostPairs = kCheckpoints[kMedianCheckpoints - 1];

// A process in ten that is slow would be absent from 20 pairs one time in eight.
inline constexpr size_t kPairsToPass = kCheckpoints[1];

// The risk of a false alarm that each rule beside the main test takes, for all benchmarks together.
inline constexpr double kSideRuleRisk = 0.0025;
// A log cost this far past the threshold, 40%, is never put down to scatter that few runs cannot
// show.
inline constexpr double kPlainExcess = 0.336;

inline constexpr const char* kMoreRunsWouldSettle =
    "it looks slower than the scatter explains; ten runs a side, or xla-dev gate, would settle it";

// Each fills in the result, the effect and the ratio of a verdict that has its metric and
// threshold. `gated` benchmarks share the risk of a false alarm.
void DecideByPairs(const BenchmarkCosts& costs, size_t gated, BenchmarkVerdict& verdict);
void DecideByRuns(const BenchmarkCosts& costs, size_t gated, BenchmarkVerdict& verdict);
void DecideByOneRun(bool threshold_is_explicit, BenchmarkVerdict& verdict);

// `alarm` has the bounds for a regression, and `clear` those for a pass.
void SetRatio(const Shift& alarm, const Shift& clear, BenchmarkVerdict& verdict);

}  // namespace xla_dev::gate

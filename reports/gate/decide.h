#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "reports/gate/judge.h"
#include "reports/importers/run.h"
#include "reports/policy/metric.h"
#include "reports/stats/shift.h"

namespace xla_dev::gate {

// The samples below are log costs (see Metric::LogCost), on which the statistical rules work.

struct ProcessCost {
  // `value` is what Metric::Of gave for the sample.
  static ProcessCost Of(const Sample& sample, const Metric& metric, double value);

  double median = 0;
  double mean = 0;
  double deviation = 0;  // The robust deviation of the repetitions.
  int slow_bursts = 0;   // Stretches of repetitions that cost far more than the median.
};

using Costs = std::vector<ProcessCost>;

struct BenchmarkCosts {
  size_t fewest_runs() const;

  Costs base;
  Costs candidate;
};

std::vector<double> Column(const Costs& costs, double ProcessCost::* member);

// How far above the typical log cost a value must lie to count as slow, given the scatter.
double SlowMargin(double deviation);

// The statistical rules for a benchmark that both sides measured, from its own samples.

// The numbers of pairs at which a benchmark is tested.
inline constexpr std::array<size_t, 5> kCheckpoints = {20, 40, 80, 160, 320};
// Most benchmarks stop by this checkpoint. Only those that would affect the exit status go on.
inline constexpr size_t kMedianCheckpoints = 3;
inline constexpr size_t kUsualMostPairs = kCheckpoints[kMedianCheckpoints - 1];

// With 20 pairs, a cost that hits one process in ten would be missed one time in eight.
inline constexpr size_t kPairsToPass = kCheckpoints[1];

// The risk of a false alarm that each rule beside the main test takes, for all benchmarks together.
inline constexpr double kSideRuleRisk = 0.0025;
// A slowdown this far past the threshold (40%, as a log cost) is suspect even with few runs.
inline constexpr double kPlainExcess = 0.336;

inline constexpr const char* kMoreRunsWouldSettle =
    "it looks slower than the scatter explains; ten runs a side, or xla-dev gate, would settle it";

// Whether the interval is likely to be narrow enough by the last checkpoint.
bool MorePairsMaySettle(const BenchmarkVerdict& verdict);
std::string WhatWouldSettlePairs(bool out_of_budget);

// Each of these fills in the result, the effect and the ratio of a verdict that has its metric and
// threshold. `gated` benchmarks share the risk of a false alarm. Where the budget has ended, the
// last pair takes the place of the next checkpoint.
void DecideByPairs(const BenchmarkCosts& costs, size_t gated, bool out_of_budget,
                   BenchmarkVerdict& verdict);
// For a bisection, which makes many comparisons: the medians alone, at 10, 20 and 40 pairs. Gives
// whether the verdict is final. It is to be called after each pair.
bool DecideForSearch(const BenchmarkCosts& costs, size_t gated, BenchmarkVerdict& verdict);
void DecideByRuns(const BenchmarkCosts& costs, size_t gated, BenchmarkVerdict& verdict);
void DecideByOneRun(bool threshold_is_explicit, BenchmarkVerdict& verdict);

// `alarm` is the interval that tests for a regression; `clear` tests for a pass.
void SetRatio(const Shift& alarm, const Shift& clear, BenchmarkVerdict& verdict);

// Costs that a median hides: one that is periodic, a stall, or a process in ten that is slow. Each
// function revises a verdict that the medians gave.

// Tests each checkpoint, and gives up on finding a cost no sooner than `first_checkpoint`.
void FindHiddenCostInPairs(const BenchmarkCosts& costs, size_t first_checkpoint, size_t gated,
                           BenchmarkVerdict& verdict);

// For stored runs. `verdicts` has an entry for each benchmark. All the benchmarks together show how
// often BASE is slow by chance.
void FindHiddenCostInRuns(std::span<const BenchmarkCosts> benchmarks, size_t gated,
                          std::span<BenchmarkVerdict> verdicts);

// A few stored runs say little of a benchmark's scatter, so this estimates it from all benchmarks.
// An undecided verdict may become regressed or suspect. `verdicts` has an entry for each benchmark.
void WeighAgainstOthers(std::span<const BenchmarkCosts> benchmarks, size_t gated,
                        std::span<BenchmarkVerdict> verdicts);

}  // namespace xla_dev::gate

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reports/history/history.h"
#include "reports/history/levels.h"

namespace xla_dev::history {

// What lies behind one of a history's lines.
struct Series {
  LevelSeries fit;                 // Of its costs, without its suite's common movement.
  std::vector<uint32_t> measures;  // For each point of a benchmark.
  std::optional<size_t> suite;     // The line of that movement.
  std::vector<size_t> members;     // For such a line, those of its benchmarks.
};

// Adds to `history` a line for each benchmark and each suite in each environment, and returns
// their levels in the same order.
std::vector<Series> FitSeries(const RunSet& runs, History& history);

}  // namespace xla_dev::history

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reports/history/history.h"
#include "reports/history/levels.h"
#include "reports/history/series.h"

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

// Tells whether a step comes from the code, from other software, or from the machine.
class Blame {
 public:
  // All three must outlive it.
  Blame(const RunSet& set, const History& history, const std::vector<Series>& series);

  // Revises the status of a step at a point of a line, and gives it its note.
  void Weigh(size_t line, size_t point, SeriesStep& step) const;

 private:
  // "the driver went from 570 to 580". Empty if the two runs describe their machines alike.
  std::string DescribeSoftwareChange(const SeriesStep& step) const;
  // How much of the step an earlier commit showed when it was measured again, if one was.
  std::optional<double> ShareInControls(size_t line, const SeriesStep& step) const;

  const RunSet& set_;
  const History& history_;
  const std::vector<Series>& series_;
  std::map<std::pair<std::string, size_t>, const Machine*>
      machines_;  // By environment and revision.
  std::vector<const Run*> controls_;
};

}  // namespace xla_dev::history

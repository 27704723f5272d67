#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reports/history/history.h"
#include "reports/history/levels.h"

namespace xla_dev::history {

// The statistics of one Line of a history.
struct Series {
  LevelSeries fit;                 // The levels, without the suite's common movement.
  std::vector<uint32_t> measures;  // For each point, an index into RunSet::measures.
  std::optional<size_t> suite;     // The index of the line of this benchmark's suite.
  std::vector<size_t> members;     // For a suite's line, the lines of its benchmarks.
};

// Adds to `history` a line for each benchmark and each suite in each environment, and returns
// their levels in the same order.
std::vector<Series> FitSeries(const RunSet& runs, History& history);

// Tells whether a step comes from the code, from other software, or from the machine.
class Blame {
 public:
  // The arguments must outlive this object.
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
  // The machine of each environment at each revision.
  std::map<std::pair<std::string, size_t>, const Machine*> machines_;
  std::vector<const Run*> controls_;
};

}  // namespace xla_dev::history

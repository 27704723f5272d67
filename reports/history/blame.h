#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reports/history/series.h"

namespace xla_dev::history {

// Tells whether a step comes from the code, from other software, or from the machine.
class Blame {
 public:
  // All three must outlive it.
  Blame(const RunSet& set, const History& history, const std::vector<Series>& series);

  // Revises the status of a step at a point of a line, and gives it its note.
  void Weigh(size_t line, size_t point, Step& step) const;

 private:
  // "the driver went from 570 to 580". Empty if the two runs describe their machines alike.
  std::string DescribeSoftwareChange(const Step& step) const;
  // How much of the step an earlier commit showed when it was measured again, if one was.
  std::optional<double> ShareInControls(size_t line, const Step& step) const;

  const RunSet& set_;
  const History& history_;
  const std::vector<Series>& series_;
  std::map<std::pair<std::string, size_t>, const Machine*>
      machines_;  // By environment and revision.
  std::vector<const Run*> controls_;
};

}  // namespace xla_dev::history

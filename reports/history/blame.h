#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reports/history/series.h"

namespace xla_dev::history {

// What a suite's benchmarks do together, as they do when the machine is faster or slower.

// Fewer benchmarks cannot outvote one of their own.
inline constexpr size_t kFewestInASuite = 4;
inline constexpr size_t kLargeSuite = 8;

struct SuiteMember {
  std::span<const size_t> revisions;  // Rising.
  std::span<const double> costs;
};

// A log cost for each of `revisions`, which are those of all the members together. The first is 0.
std::vector<double> FindCommonMovement(std::span<const SuiteMember> members,
                                       std::span<const size_t> revisions);

// Revisions, with both ends.
struct Stretch {
  size_t first;
  size_t last;
};

// Whether the members' own levels bear out a step of the common movement. One night is too noisy to
// show that a small move is that of only some of them.
bool StepIsShared(std::span<const SuiteMember> members, const Stretch& before, const Stretch& after,
                  double step);

// The changes of several benchmarks at one moment, such as that of a new machine.
struct SharedShift {
  static SharedShift Of(const std::vector<double>& shifts);

  // Whether a benchmark moved so much more than the others that the machine does not explain it.
  bool StandsOut(double shift) const;

  double typical = 0;
  double spread = 0;
};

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

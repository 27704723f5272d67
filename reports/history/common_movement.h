#pragma once

#include <cstddef>
#include <span>
#include <vector>

// What a suite's benchmarks do together, as they do when the machine is faster or slower.
namespace xla_dev::history {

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

}  // namespace xla_dev::history

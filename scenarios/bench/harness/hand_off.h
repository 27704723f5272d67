#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/bench/harness/case_result.h"

namespace xla_dev::bench {

// The nanoseconds that a cache line takes from one core to another and back. On a virtual machine
// the host moves the cores, so this changes from minute to minute, and the time of all work that
// passes between threads changes with it. Nothing if the process has one core, or no second is
// free.
std::optional<double> TimeHandOff();

// The note holds the longer of the hand-offs before and after a repetition.
inline constexpr const char* kHandOffNote = "hand_off_ns";

// Chooses one hand-off time at which a run gives its figures: the lower quartile of those measured.
// The share of near and far cores differs from run to run, and so would figures that mixed them.
class CoreDistance {
 public:
  explicit CoreDistance(std::vector<double> hand_offs = {});

  // Takes out the repetitions of a group that ran at another distance, if three or more are left.
  void KeepTo(std::vector<CaseResult>& group);

  size_t left_out() const { return other_hand_offs_.size(); }
  // Says what was taken out, and how it differed. Nothing if no case's time differed by much.
  std::optional<std::string> Warning() const;

 private:
  bool Holds(const Repetition& repetition) const;

  double hand_off_ns_ = 0;
  size_t repetitions_ = 0;
  std::vector<double> other_hand_offs_;
  // The case that was slowed the most, and by what factor.
  std::pair<double, std::string> worst_;
};

}  // namespace xla_dev::bench

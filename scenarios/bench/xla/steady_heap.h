#pragma once

#include <sys/resource.h>

#include "scenarios/bench/harness/turn.h"

namespace xla_dev::bench::on_xla {

// On the CPU, XLA takes each array from malloc. For a dozen steps or so after anything else has
// used the heap, that makes the heap grow, and each new page costs time that a script's long loop
// hardly pays. A step whose memory the allocator always gives back pays at every step, and that is
// its steady time.
class SteadyHeap {
 public:
  using Work = absl::FunctionRef<absl::Status()>;

  // Runs `step` until `calm` steps in a row have touched no new pages, or `most` times.
  static absl::Status Settle(Work step, int64_t calm, int64_t most) {
    for (int64_t steps = 0, in_a_row = 0; in_a_row < calm && steps < most; ++steps) {
      XLA_DEV_ASSIGN_OR_RETURN(const bool grew, TouchesNewPages(step));
      in_a_row = grew ? 0 : in_a_row + 1;
    }
    return absl::OkStatus();
  }

  // Calls `measure`, and repeats it a few times while it touches new pages. The last try counts.
  absl::Status Measure(Turn& turn, Work measure) {
    for (int tries_left = never_settled_ ? 2 : 5;;) {
      XLA_DEV_ASSIGN_OR_RETURN(never_settled_, TouchesNewPages(measure));
      if (!never_settled_ || --tries_left == 0) return absl::OkStatus();
      turn.Forget();
    }
  }

 private:
  static absl::StatusOr<bool> TouchesNewPages(Work work) {
    constexpr int64_t kFewFaults = 16;
    rusage before{};
    rusage after{};
    getrusage(RUSAGE_SELF, &before);
    XLA_DEV_RETURN_IF_ERROR(work());
    getrusage(RUSAGE_SELF, &after);
    return after.ru_minflt - before.ru_minflt > kFewFaults;
  }

  bool never_settled_ = false;  // True if every try of the last turn touched new pages.
};

}  // namespace xla_dev::bench::on_xla

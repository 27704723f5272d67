#pragma once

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
  static absl::Status Settle(Work step, int64_t calm, int64_t most);

  // Calls `measure`, and repeats it a few times while it touches new pages. The last try counts.
  absl::Status Measure(Turn& turn, Work measure);

 private:
  bool never_settled_ = false;  // True if every try of the last turn touched new pages.
};

}  // namespace xla_dev::bench::on_xla

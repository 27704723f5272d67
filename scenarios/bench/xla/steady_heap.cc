#include "scenarios/bench/xla/steady_heap.h"

#include <sys/resource.h>

namespace xla_dev::bench::on_xla {
namespace {

absl::StatusOr<bool> TouchesNewPages(SteadyHeap::Work work) {
  constexpr int64_t kFewFaults = 16;
  rusage before{};
  rusage after{};
  getrusage(RUSAGE_SELF, &before);
  XLA_DEV_RETURN_IF_ERROR(work());
  getrusage(RUSAGE_SELF, &after);
  return after.ru_minflt - before.ru_minflt > kFewFaults;
}

}  // namespace

absl::Status SteadyHeap::Settle(Work step, int64_t calm, int64_t most) {
  for (int64_t steps = 0, in_a_row = 0; in_a_row < calm && steps < most; ++steps) {
    XLA_DEV_ASSIGN_OR_RETURN(const bool grew, TouchesNewPages(step));
    in_a_row = grew ? 0 : in_a_row + 1;
  }
  return absl::OkStatus();
}

absl::Status SteadyHeap::Measure(Turn& turn, Work measure) {
  for (int tries_left = never_settled_ ? 2 : 5;;) {
    XLA_DEV_ASSIGN_OR_RETURN(never_settled_, TouchesNewPages(measure));
    if (!never_settled_ || --tries_left == 0) return absl::OkStatus();
    turn.Forget();
  }
}

}  // namespace xla_dev::bench::on_xla

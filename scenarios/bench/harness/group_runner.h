#pragma once

#include <memory>
#include <random>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "scenarios/bench/harness/protocol.h"
#include "scenarios/bench/harness/scenario.h"
#include "scenarios/worker/environment.h"
#include "scenarios/worker/worker.h"

namespace xla_dev::bench {

// Measures the cases of one group. After a warm-up they run in rounds: each takes one short turn,
// in an order drawn anew for every round.
class GroupRunner {
 public:
  GroupRunner(Testbed& group, const TimingOptions& timing, Watchdog& watchdog);

  // Stops at the first error. The watchdog then names the case that failed.
  absl::Status Run(const Scenario& scenario, const std::vector<Params>& cases,
                   absl::FunctionRef<absl::Status(const Reply&)> send_repetition);

  // Call this after Run. It traces a short turn of each case, whose times go into no figure.
  absl::StatusOr<std::vector<Timeline>> Trace();

 private:
  struct CaseState {
    std::unique_ptr<Workload> workload;
    Workload::Traits traits;
    Turn::Sweeper sweep;
    int64_t count = 1;
    int64_t batch = 1;
    Nanos used = 0;  // How much of its timeout the case has used.
  };

  // Runs `step`, and counts its time against the timeout of case `index`.
  absl::Status RunWithinTimeout(size_t index, absl::FunctionRef<absl::Status(CaseState&)> step);
  absl::StatusOr<Turn> TakeTurn(CaseState& state, int64_t count, bool opens_repetition);
  absl::Status WarmUp(CaseState& state);
  absl::StatusOr<std::vector<Repetition>> RunRepetition();

  Testbed& group_;
  const TimingOptions timing_;
  Watchdog& watchdog_;
  int64_t fewest_rounds_ = 1;  // In each repetition.
  const Nanos turn_time_;
  const double clock_cost_ = ClockCost();
  std::mt19937_64 random_;
  std::vector<CaseState> states_;
};

}  // namespace xla_dev::bench

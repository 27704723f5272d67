#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "scenarios/check/device_results.h"
#include "scenarios/check/run_checks.h"
#include "scenarios/worker/worker_process.h"

namespace xla_dev::check {

// A device that has less of its siblings' speed is a straggler.
inline constexpr double kLeastShareOfSiblings = 0.9;

// The devices that run the program together, which is one unless the program is sharded.
struct ReplaySet {
  bool Has(int device) const { return device >= first && device < first + count; }
  bool has_run() const { return error.ok() && seen.rounds > 0; }
  // Whether all of its rounds have given the same results.
  bool is_steady() const { return has_run() && seen.outcomes.front().rounds == seen.rounds; }
  // Whether both are steady, with the same results.
  bool AgreesWith(const ReplaySet& other) const {
    return is_steady() && other.is_steady() &&
           seen.outcomes.front().digests == other.seen.outcomes.front().digests;
  }

  int first = 0;
  int count = 1;
  ReplayReply seen;
  std::vector<double> step_times;  // One for each turn.
  absl::Status error;
  std::unique_ptr<WorkerProcess> worker;
};

// Runs the program on every device that has passed its probes, and judges it. `between_turns` may
// read the gauges. If no device can run the program, none is blamed, and the report says why.
void CheckProgram(const CheckOptions& options, std::vector<DeviceResults>& all_results,
                  CheckReport& report, const std::function<void()>& between_turns);

// Gives each of the sets' devices its `program_results` and `program_speed`. A sharded program's
// fault that cannot be pinned on one device is the node's.
void JudgeReplays(const std::vector<ReplaySet>& sets, const CheckOptions& options,
                  std::vector<DeviceResults>& all_results, CheckReport& report);

}  // namespace xla_dev::check

#pragma once

#include <vector>

#include "scenarios/bench/harness/testbed.h"
#include "scenarios/engine/loaded_program.h"

namespace xla_dev::bench::on_xla {

// How long the call that launches a step takes, when the device is idle.
inline constexpr const char* kLaunchNote = "launch_ns";

// Steps that upload, run and download, with several on their way at once. XLA has no streams
// to choose: it chains the three without the host.
class StepPipeline final : public Workload {
 public:
  struct Options {
    size_t in_flight = 1;
    Nanos loader_time = 0;
    size_t resident = 0;  // How many of the first parameters stay on the device.
    bool carries_state = true;
    int64_t spare_steps = INT64_MAX;  // As SpareSteps gives them.
    Params derived;
  };

  // `program` must have had its first run.
  static absl::StatusOr<std::unique_ptr<Workload>> Create(const engine::LoadedProgram& program,
                                                          const Options& options);

  Traits traits() const override;
  absl::Status TakeTurn(Turn& turn) override;

 private:
  // Where one step's results arrive.
  struct Slot {
    std::unique_ptr<pjrt::Stepper::Reader> reader;
    Nanos began = 0;
  };

  StepPipeline(const engine::LoadedProgram& program, std::unique_ptr<pjrt::Stepper> stepper,
               const Options& options);

  // The first step has a slot to itself: with state, only its results are known.
  Slot& SlotOf(int64_t step) { return slots_[step == 0 ? 0 : 1 + (step - 1) % options_.in_flight]; }
  absl::Status Submit(Slot& slot);
  absl::StatusOr<Turn::Span> RunSteps(int64_t count, std::vector<double>& laps);
  absl::Status Verify(const Slot& slot);
  absl::Status NoteStagesAlone(Turn& turn);

  const engine::LoadedProgram& program_;
  const Options options_;
  const std::unique_ptr<pjrt::Stepper> stepper_;
  std::vector<size_t> uploaded_;
  std::vector<size_t> downloaded_;
  bool has_state_ = false;
  std::vector<Slot> slots_;  // Only during a turn, since other cases need the memory.
};

}  // namespace xla_dev::bench::on_xla

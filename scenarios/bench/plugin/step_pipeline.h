#pragma once

#include <vector>

#include "scenarios/bench/harness/workload.h"
#include "scenarios/plugin/loaded_program.h"

namespace xla_dev::bench::on_plugin {

// Steps that upload, run and download, with several on their way at once. A plug-in has no streams
// to choose: it chains the three without the host.
class StepPipeline final : public Workload {
 public:
  struct Options {
    size_t in_flight = 1;
    Nanos loader_time = 0;
    size_t resident = 0;  // How many of the first parameters stay on the device.
    bool carries_state = true;
    Params derived;
  };

  // `program` has had its first run.
  static absl::StatusOr<std::unique_ptr<Workload>> Create(pjrt::Client& client,
                                                          const plugin::LoadedProgram& program,
                                                          const Options& options);

  Traits traits() const override;
  absl::Status TakeTurn(Turn& turn) override;

 private:
  // Where one step's results arrive.
  struct Slot {
    std::vector<pjrt::Shards> results;  // One for each that is downloaded.
    std::vector<pjrt::Event> pending;
    Nanos began = 0;
  };

  StepPipeline(pjrt::Client& client, const plugin::LoadedProgram& program, const Options& options);

  // The first step has a slot to itself: with state, only its results are known.
  Slot& SlotOf(int64_t step) { return slots_[step == 0 ? 0 : 1 + (step - 1) % options_.in_flight]; }
  absl::Status Submit(Slot& slot);
  absl::Status StartDownloads(Slot& slot);
  absl::Status Await(Slot& slot) { return AwaitAll(client_, slot.pending); }
  absl::Status Verify(const Slot& slot);
  absl::Status NoteStagesAlone(Turn& turn);

  pjrt::Client& client_;
  const plugin::LoadedProgram& program_;
  const Options options_;
  pjrt::Stepper stepper_;
  std::vector<size_t> uploaded_;
  std::vector<size_t> downloaded_;
  bool has_state_ = false;
  std::vector<Slot> slots_;
};

}  // namespace xla_dev::bench::on_plugin

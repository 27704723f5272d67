#pragma once

#include <deque>

#include "scenarios/bench/shared/module_fixture.h"
#include "scenarios/bench/shared/pipeline.h"

namespace xla_dev::bench {

// The memory of a module's chunks in flight.
struct ModuleSlots {
  struct Slot {
    OpValues device_inputs;  // The resident ones are the same in every slot.
    Tensors host_outputs;    // Pinned.
  };

  static absl::StatusOr<std::unique_ptr<ModuleSlots>> Create(GroupContext& group, XlaDevice* device,
                                                             ModuleFixture* fixture,
                                                             size_t resident);

  // `chunk` counts from the first that these slots ever had.
  const Slot& slot(int64_t chunk) const { return slots[chunk % kChunksInFlight]; }
  // There is an odd number of slots, so each has the two sets in turn.
  static size_t set(int64_t chunk) { return chunk % ModuleFixture::kSets; }

  ModuleFixture& fixture;
  size_t resident;
  std::array<Slot, kChunksInFlight> slots;
  int64_t next_chunk = 0;
};

// A step with the user's module, for one Pipeline: a chunk uploads the inputs that are not
// resident, launches, and downloads every output. The sample of a chunk is the last 4 KiB of each
// output.
class ModuleStep final : public Pipeline::Step {
 public:
  explicit ModuleStep(ModuleSlots& slots) : slots_(slots), first_(slots.next_chunk) {}

 private:
  void Upload(const DeviceContext& context, int64_t chunk, NewCopy new_copy) override;
  absl::Status Compute(XlaDevice& device, int64_t chunk) override;
  void Download(const DeviceContext& context, int64_t chunk, NewCopy new_copy) override;
  void KeepSample(int64_t chunk) override;
  absl::Status Verify(const Pipeline& pipeline) const override;

  ModuleSlots& slots_;
  const int64_t first_;
  OpValues outputs_;  // From Compute until Download.
  std::deque<std::vector<std::vector<std::byte>>> samples_;
};

}  // namespace xla_dev::bench

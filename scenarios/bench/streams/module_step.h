#pragma once

#include <deque>

#include "scenarios/bench/shared/module_fixture.h"
#include "scenarios/bench/shared/pipeline.h"
#include "scenarios/bench/shared/resident_state.h"

namespace xla_dev::bench {

// The memory of a module's chunks in flight.
struct ModuleSlots {
  struct Slot {
    OpValues device_inputs;  // The resident inputs are the same in every slot.
    Tensors host_outputs;    // Pinned, one for each of `downloaded`.
  };

  static absl::StatusOr<std::unique_ptr<ModuleSlots>> Create(RuntimeTestbed& group,
                                                             XlaDevice* device,
                                                             const Params& params);

  // `chunk` counts over all the pipelines that have used these slots.
  const Slot& slot(int64_t chunk) const { return slots[chunk % slots.size()]; }
  // Each slot takes the two sets of inputs in turn, so that its old outputs cannot pass.
  size_t set(int64_t chunk) const {
    return (chunk / slots.size() + chunk % slots.size()) % ModuleFixture::kSets;
  }

  std::unique_ptr<ModuleFixture> fixture;
  // The numbers of the inputs and outputs that move. The others stay on the device.
  std::vector<size_t> uploaded;
  std::vector<size_t> downloaded;
  std::vector<Slot> slots;
  int64_t next_chunk = 0;
};

// The work of one Pipeline's chunks, with the user's module. The sample of a chunk is the last 4
// KiB of each output that is downloaded. Other outputs are checked for the last chunk only.
class ModuleStep final : public Pipeline::ChunkWork {
 public:
  ModuleStep(ModuleSlots& slots, XlaDevice& device)
      : slots_(slots), device_(device), first_(slots.next_chunk) {}

  int64_t in_flight() const override { return std::ssize(slots_.slots); }

 private:
  void Upload(const DeviceContext& context, int64_t chunk, NewCopy new_copy) override;
  absl::Status Compute(XlaDevice& device, int64_t chunk) override;
  void Download(const DeviceContext& context, int64_t chunk, NewCopy new_copy) override;
  void KeepSample(int64_t chunk) override;
  absl::Status Verify(const Pipeline& pipeline) const override;

  ModuleSlots& slots_;
  XlaDevice& device_;
  const int64_t first_;
  OpValues outputs_;  // Of the latest chunk.
  std::deque<std::vector<std::vector<std::byte>>> samples_;
};

}  // namespace xla_dev::bench

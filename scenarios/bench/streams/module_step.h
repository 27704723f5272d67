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

// As Pipeline, with the user's module for a kernel: a chunk uploads the inputs that are not
// resident, launches, and downloads every output.
class ModulePipeline {
 public:
  ModulePipeline(XlaDevice& device, ModuleSlots& slots)
      : device_(device), slots_(slots), first_(slots.next_chunk) {}
  ~ModulePipeline() { Drain(); }

  absl::Status SubmitMany(int64_t count);
  void Drain();

  const Pipeline::Chunk& chunk(int64_t index) const { return records_[index].chunk; }
  absl::Status FirstFailure() const { return failure_.status(); }

  // After Drain. Checks the last outputs of each slot, and the last 4 KiB of every other.
  absl::Status Verify() const;

 private:
  struct Record {
    Pipeline::Chunk chunk;
    std::atomic<int> pending = 0;  // Its copies, and Submit.
    StatusFuture finished;
    std::vector<std::vector<std::byte>> tails;
  };

  absl::Status Submit();
  absl::Status Enqueue(Record& record, int64_t chunk);
  DoneCallback Completion(Record& record);
  void Retire();

  XlaDevice& device_;
  ModuleSlots& slots_;
  const int64_t first_;
  std::deque<Record> records_;
  int64_t retired_ = 0;
  FirstError failure_;
};

}  // namespace xla_dev::bench

#pragma once

#include <vector>

#include "scenarios/bench/shared/pipeline.h"
#include "xla_dev/base/pattern.h"

namespace xla_dev::bench {

// The memory of one chunk in flight. The host side is pinned.
struct Slot {
  Tensor host_input;
  Tensor device_input;
  Tensor device_output;
  Tensor host_output;
};
using Slots = std::vector<Slot>;

// Allocates a slot for each chunk in flight. Both sizes must be whole 32-bit words.
absl::StatusOr<Slots> AllocateSlots(XlaDevice& device, int64_t upload, int64_t download,
                                    int64_t in_flight = kChunksInFlight);

// The work of one Pipeline's chunks, with the Mix kernel. The sample of a chunk is an output of up
// to 4 KiB, or else 256 bytes around a word that differs from chunk to chunk.
class MixStep final : public Pipeline::ChunkWork {
 public:
  // Each hook is called once, with its stage's stream, just before the next chunk's work goes on
  // it.
  std::function<void(Stream&)> before_upload;
  std::function<void(Stream&)> before_kernel;

  // Fills the slots' inputs with `pattern`.
  MixStep(const Slots& slots, uint64_t multiply_adds, const Pattern& pattern);

  int64_t in_flight() const override { return std::ssize(slots_); }

 private:
  void Upload(const DeviceContext& context, int64_t chunk, NewCopy new_copy) override;
  absl::Status Compute(XlaDevice& device, int64_t chunk) override;
  void Download(const DeviceContext& context, int64_t chunk, NewCopy new_copy) override;
  void KeepSample(int64_t chunk) override;
  absl::Status Verify(const Pipeline& pipeline) const override;

  absl::Status VerifySlot(const Pipeline& pipeline, int64_t slot,
                          std::span<uint32_t> expected) const;
  const Slot& SlotOf(int64_t chunk) const { return slots_[chunk % in_flight()]; }
  uint32_t Stamp(int64_t chunk) const { return pattern_.Word(in_flight() * input_words_ + chunk); }

  const Slots& slots_;
  const uint64_t multiply_adds_;
  const Pattern pattern_;
  const size_t input_words_;
  const size_t output_words_;
  const size_t window_size_;
  const size_t window_begin_;
  std::vector<uint32_t> samples_;
};

}  // namespace xla_dev::bench

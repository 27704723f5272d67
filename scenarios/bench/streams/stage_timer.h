#pragma once

#include <cstdint>

#include "scenarios/bench/shared/mix_step.h"

namespace xla_dev::bench {

enum class PipelineStage : uint8_t { kUpload, kCompute, kDownload };

// The time until what `enqueue` puts on the stream has finished. On the host back end, this leaves
// out the time that the waiting thread takes to wake up.
absl::StatusOr<Nanos> TimeOnStream(Stream& stream, absl::FunctionRef<absl::Status()> enqueue);

// Times a pipeline's stages, each alone on a bare stream. No pipeline may be using the slots.
class StageTimer {
 public:
  StageTimer(Stream& stream, const Slots& slots) : stream_(stream), slots_(slots) {}

  // The time per chunk of `chunks` back to back.
  absl::StatusOr<double> Time(PipelineStage stage, int64_t chunks, uint64_t multiply_adds) const;

  // A steadier figure: the second shortest of a few runs of at least a millisecond.
  absl::StatusOr<double> Typical(PipelineStage stage, uint64_t multiply_adds = 0) const;

  // The count of multiply-adds that makes the kernel take `target` nanoseconds. 0 if reading the
  // input and writing the output already takes longer.
  absl::StatusOr<uint64_t> Calibrate(double target) const;

 private:
  absl::Status Enqueue(PipelineStage stage, const Slot& slot, uint64_t multiply_adds) const;

  Stream& stream_;
  const Slots& slots_;
};

}  // namespace xla_dev::bench

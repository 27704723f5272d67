#pragma once

#include <cstdint>
#include <vector>

#include "scenarios/bench/harness/scenario.h"
#include "scenarios/bench/shared/mix_step.h"
#include "xla_dev/jit/xla_device.h"

// The parts of the scenario `streams`.
namespace xla_dev::bench::streams {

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

// Each stage's time alone, noted in every turn.
inline constexpr const char* kUploadNote = "upload_ns";
inline constexpr const char* kComputeNote = "compute_ns";
inline constexpr const char* kDownloadNote = "download_ns";
// The slowest stage's time over the turn's time per chunk.
inline constexpr const char* kIdealNote = "share_of_ideal";

// A case has these parameters only where they were set.
inline int64_t ChunksInFlight(const Params& params) {
  return params.Find("in_flight") != nullptr ? params.integer("in_flight") : kChunksInFlight;
}
inline Nanos LoaderTime(const Params& params) { return params.integer("loader"); }

std::vector<Axis> Axes();

Workload::Traits PipelineTraits(int64_t bytes_per_chunk, int64_t in_flight, Params derived);

// Times a pipeline of `work` and verifies it. Then it notes each stage's time. `time_alone` gives
// the time per chunk of one stage, over `chunks` back to back.
absl::Status MeasureTurn(
    Turn& turn, XlaDevice& device, Pipeline::ChunkWork& work, Nanos loader_time,
    absl::FunctionRef<absl::StatusOr<double>(PipelineStage, int64_t chunks)> time_alone);

absl::StatusOr<std::vector<Group>> PlanModuleCases(const PlanRequest& request, int64_t in_flight);
absl::StatusOr<std::unique_ptr<Workload>> SetUpModule(RuntimeTestbed& group, const Params& params,
                                                      std::unique_ptr<XlaDevice> device);

std::vector<Finding> Conclude(const Measured& cases, const DeviceDescription& device);

}  // namespace xla_dev::bench::streams

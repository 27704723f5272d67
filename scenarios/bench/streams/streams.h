#pragma once

#include <vector>

#include "scenarios/bench/harness/scenario.h"
#include "scenarios/bench/streams/stage_timer.h"
#include "xla_dev/jit/xla_device.h"

// The parts of the scenario `streams`.
namespace xla_dev::bench::streams {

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

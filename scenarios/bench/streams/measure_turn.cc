
#include "scenarios/bench/streams/streams.h"

namespace xla_dev::bench::streams {

Workload::Traits PipelineTraits(int64_t bytes_per_chunk, int64_t in_flight, Params derived) {
  return {.bytes_per_operation = bytes_per_chunk,
          .fewest_operations = 2 * in_flight,
          .fewest_turns = 2,
          .derived = std::move(derived)};
}

absl::Status MeasureTurn(
    Turn& turn, XlaDevice& device, Pipeline::ChunkWork& work, Nanos loader_time,
    absl::FunctionRef<absl::StatusOr<double>(PipelineStage, int64_t)> time_alone) {
  // Extra chunks run before and after the timed ones, so that filling and emptying are not timed.
  const int64_t in_flight = work.in_flight();
  const int64_t count = turn.count();
  Pipeline pipeline(device, work);
  pipeline.SetLoaderTime(loader_time);
  XLA_DEV_RETURN_IF_ERROR(turn.Measure([&](std::vector<double>& laps)
                                           -> absl::StatusOr<Turn::Span> {
    XLA_DEV_RETURN_IF_ERROR(pipeline.Submit(in_flight + count + in_flight - 1));
    pipeline.Drain();
    XLA_DEV_RETURN_IF_ERROR(pipeline.FirstFailure());
    for (int64_t i = in_flight; i < in_flight + count; ++i) {
      laps.push_back(static_cast<double>(pipeline.chunk(i).finished - pipeline.chunk(i).submitted));
    }
    // Chunks may end together, so a small count is timed over `in_flight` chunks and scaled.
    const int64_t spanned = std::max<int64_t>(count, in_flight);
    return Turn::Span{pipeline.TimeBetweenEnds(in_flight - 1, spanned) * count / spanned, count};
  }));
  XLA_DEV_RETURN_IF_ERROR(device.Sync());
  XLA_DEV_RETURN_IF_ERROR(pipeline.Verify());

  const int64_t chunks = std::max<int64_t>(turn.count() / 2, in_flight);
  auto slowest = static_cast<double>(loader_time);
  for (const auto& [stage, note] : {std::pair(PipelineStage::kUpload, kUploadNote),
                                    std::pair(PipelineStage::kCompute, kComputeNote),
                                    std::pair(PipelineStage::kDownload, kDownloadNote)}) {
    XLA_DEV_ASSIGN_OR_RETURN(const double time, time_alone(stage, chunks));
    turn.Note(note, time);
    slowest = std::max(slowest, time);
  }
  turn.Note(kIdealNote, slowest / turn.OperationTime());
  return absl::OkStatus();
}

}  // namespace xla_dev::bench::streams


#include "scenarios/bench/streams/streams.h"

namespace xla_dev::bench::streams {

Workload::Traits PipelineTraits(int64_t bytes_per_chunk, Params derived) {
  return {.bytes_per_operation = bytes_per_chunk,
          .fewest_operations = int64_t{2} * kChunksInFlight,
          // With 6 pairs, the interval would be as wide as one disturbed turn makes it.
          .fewest_turns = 12,
          .derived = std::move(derived)};
}

absl::Status MeasureTurn(
    Turn& turn, XlaDevice& device, Pipeline::Step& step,
    absl::FunctionRef<absl::StatusOr<double>(PipelineStage, int64_t)> time_alone) {
  // With chunks in flight before and after, the time to fill and to empty is left out.
  constexpr int64_t kLeadIn = kChunksInFlight;
  constexpr int64_t kLeadOut = kChunksInFlight - 1;
  const int64_t count = turn.count();
  Pipeline pipeline(device, step);
  XLA_DEV_RETURN_IF_ERROR(
      turn.Measure([&](std::vector<double>& laps) -> absl::StatusOr<Turn::Span> {
        XLA_DEV_RETURN_IF_ERROR(pipeline.Submit(kLeadIn + count + kLeadOut));
        pipeline.Drain();
        XLA_DEV_RETURN_IF_ERROR(pipeline.FirstFailure());
        for (int64_t i = kLeadIn; i < kLeadIn + count; ++i) {
          laps.push_back(
              static_cast<double>(pipeline.chunk(i).finished - pipeline.chunk(i).submitted));
        }
        // A count too small to be sure of holding any chunk's end is widened to the lead-out.
        const int64_t spanned = std::max<int64_t>(count, kChunksInFlight);
        return Turn::Span{pipeline.TimeBetweenEnds(kLeadIn - 1, spanned) * count / spanned, count};
      }));
  XLA_DEV_RETURN_IF_ERROR(device.Sync());
  XLA_DEV_RETURN_IF_ERROR(pipeline.Verify());

  const int64_t chunks = std::max<int64_t>(turn.count() / 2, kChunksInFlight);
  double slowest = 0;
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

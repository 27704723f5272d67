#include "scenarios/bench/streams/measure_turn.h"

#include "scenarios/bench/streams/streams.h"

namespace xla_dev::bench::streams {

Workload::Traits PipelineTraits(int64_t bytes_per_chunk, Params derived) {
  return {.bytes_per_operation = bytes_per_chunk,
          .fewest_operations = int64_t{2} * kChunksInFlight,
          // With 6 pairs, the interval would be as wide as one disturbed turn makes it.
          .fewest_turns = 12,
          .derived = std::move(derived)};
}

absl::Status NoteStages(
    Turn& turn, absl::FunctionRef<absl::StatusOr<double>(PipelineStage, int64_t)> time_alone) {
  const int64_t chunks = std::max<int64_t>(turn.count() / 2, kChunksInFlight);
  double slowest = 0;
  for (const auto& [stage, note] : {std::pair(PipelineStage::kUpload, kUploadNote),
                                    std::pair(PipelineStage::kCompute, kComputeNote),
                                    std::pair(PipelineStage::kDownload, kDownloadNote)}) {
    ASSIGN_OR_RETURN(const double time, time_alone(stage, chunks));
    turn.Note(note, time);
    slowest = std::max(slowest, time);
  }
  turn.Note(kIdealNote, slowest / turn.OperationTime());
  return absl::OkStatus();
}

}  // namespace xla_dev::bench::streams

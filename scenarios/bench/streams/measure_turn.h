#pragma once

#include <algorithm>

#include "scenarios/bench/harness/workload.h"
#include "scenarios/bench/shared/pipeline.h"
#include "scenarios/bench/streams/stage_timer.h"

// How `streams` measures a turn, whatever its kernel is.
namespace xla_dev::bench::streams {

Workload::Traits PipelineTraits(int64_t bytes_per_chunk, Params derived);

// `chunks` has SubmitMany, Drain, FirstFailure and chunk, as Pipeline does.
template <typename Chunks>
absl::Status MeasureSteadyChunks(Turn& turn, Chunks& chunks) {
  // With chunks in flight before and after, the time to fill and to empty is left out.
  constexpr int64_t kLeadIn = kChunksInFlight;
  constexpr int64_t kLeadOut = kChunksInFlight - 1;
  const int64_t count = turn.count();
  return turn.Measure([&](std::vector<double>& laps) -> absl::StatusOr<Turn::Span> {
    RETURN_IF_ERROR(chunks.SubmitMany(kLeadIn + count + kLeadOut));
    chunks.Drain();
    RETURN_IF_ERROR(chunks.FirstFailure());
    for (int64_t i = kLeadIn; i < kLeadIn + count; ++i) {
      laps.push_back(static_cast<double>(chunks.chunk(i).finished - chunks.chunk(i).submitted));
    }
    // A count too small to be sure of holding any chunk's end is widened to the lead-out.
    const int64_t spanned = std::max<int64_t>(count, kChunksInFlight);
    return Turn::Span{SteadyTime(chunks, kLeadIn - 1, spanned) * count / spanned, count};
  });
}

// `time_alone` gives the time per chunk of so many, back to back.
absl::Status NoteStages(
    Turn& turn,
    absl::FunctionRef<absl::StatusOr<double>(PipelineStage, int64_t chunks)> time_alone);

}  // namespace xla_dev::bench::streams

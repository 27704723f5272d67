#include <algorithm>
#include <cmath>
#include <optional>

#include "scenarios/bench/streams/streams.h"
#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/fixed_kernels.h"

namespace xla_dev::bench::streams {

absl::StatusOr<Nanos> TimeOnStream(Stream& stream, absl::FunctionRef<absl::Status()> enqueue) {
  // A wait for the host back end falls asleep, and one for a GPU does not.
  const bool by_events = stream.executor().description().runs_on_host;
  const Event first = by_events ? stream.RecordEvent(Timing::kOn) : Event();
  const Nanos start = Now();
  absl::Status status = enqueue();
  const Event last = by_events ? stream.RecordEvent(Timing::kOn) : Event();
  status.Update(stream.BlockHostUntilDone());  // Waits even if `enqueue` failed part way.
  XLA_DEV_RETURN_IF_ERROR(status);
  return by_events ? last.ElapsedSince(first) : Now() - start;
}

absl::Status StageTimer::Enqueue(PipelineStage stage, const Slot& slot,
                                 uint64_t multiply_adds) const {
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory input, DeviceMemoryFromTensor(slot.device_input));
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory output, DeviceMemoryFromTensor(slot.device_output));
  if (stage == PipelineStage::kUpload) return stream_.CopyToDevice(slot.host_input.bytes(), input);
  if (stage == PipelineStage::kDownload) {
    return stream_.CopyToHost(output, slot.host_output.bytes());
  }
  return LaunchMix(stream_, input, output, multiply_adds);
}

absl::StatusOr<double> StageTimer::Time(PipelineStage stage, int64_t chunks,
                                        uint64_t multiply_adds) const {
  // One launch first, so that the clock starts on a stream that is awake.
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory word,
                           DeviceMemoryFromTensor(slots_[0].device_output));
  XLA_DEV_RETURN_IF_ERROR(LaunchStep(stream_, word));
  XLA_DEV_RETURN_IF_ERROR(stream_.BlockHostUntilDone());

  XLA_DEV_ASSIGN_OR_RETURN(
      const Nanos time, TimeOnStream(stream_, [&] {
        for (int64_t i = 0; i < chunks; ++i) {
          XLA_DEV_RETURN_IF_ERROR(Enqueue(stage, slots_[i % slots_.size()], multiply_adds));
        }
        return absl::OkStatus();
      }));
  return static_cast<double>(time) / static_cast<double>(chunks);
}

absl::StatusOr<double> StageTimer::Typical(PipelineStage stage, uint64_t multiply_adds) const {
  XLA_DEV_ASSIGN_OR_RETURN(const double first, Time(stage, 1, multiply_adds));
  if (first > 100 * kMillisecond) return first;
  // The chunks go through all the slots, as in a pipeline, since one slot alone might fit a cache.
  const auto chunks = static_cast<int64_t>(
      std::clamp<double>(kMillisecond / first, static_cast<double>(slots_.size()), 1000));
  std::vector<double> times(5);
  for (double& time : times) {
    XLA_DEV_ASSIGN_OR_RETURN(time, Time(stage, chunks, multiply_adds));
  }
  std::ranges::sort(times);
  return times[1];
}

absl::StatusOr<uint64_t> StageTimer::Calibrate(double target) const {
  struct Point {
    double work;
    double time;
  };
  XLA_DEV_ASSIGN_OR_RETURN(const double floor, Typical(PipelineStage::kCompute));
  if (floor >= target) return 0;

  // Time is not proportional to work, since memory traffic hides the first of it. So the answer is
  // bracketed, and then interpolated.
  Point below{0, floor};
  std::optional<Point> above;
  auto work = static_cast<double>(std::max(slots_[0].host_input.shape().element_count(),
                                           slots_[0].host_output.shape().element_count()));
  constexpr double kMostGrowth = 8;
  constexpr double kMostWork = 0x1p53;
  for (int refinements = 0; refinements < 4 && work < kMostWork; refinements += above ? 1 : 0) {
    XLA_DEV_ASSIGN_OR_RETURN(const double time,
                             Typical(PipelineStage::kCompute, std::llround(work)));
    if (std::abs(time / target - 1) < 0.02) break;
    if (time < target) {
      below = {work, time};
    } else {
      above = {work, time};
    }
    work =
        above
            ? std::lerp(below.work, above->work, (target - below.time) / (above->time - below.time))
            : work * std::min(1.1 * (target - floor) / std::max(time - floor, 1.0), kMostGrowth);
  }
  return std::llround(work);
}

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

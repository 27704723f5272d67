#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "reports/stats/statistics.h"
#include "scenarios/check/device/probes.h"
#include "system/running_clock.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

// The host's memory takes all its cores to get through.
absl::StatusOr<std::vector<std::unique_ptr<ScratchStream>>> StreamsForMemory(
    StreamExecutor& executor) {
  constexpr int kMostThreads = 32;
  const DeviceDescription& device = executor.description();
  std::vector<std::unique_ptr<ScratchStream>> streams(
      device.runs_on_host ? std::min(device.multiprocessors, kMostThreads) : 1);
  for (std::unique_ptr<ScratchStream>& scratch : streams) {
    ASSIGN_OR_RETURN(scratch, ScratchStream::Create(executor));
  }
  return streams;
}

}  // namespace

// All is written before any is read, so that the caches have forgotten it and a write that lands in
// the wrong place shows. The second pass turns every bit over.
absl::StatusOr<double> ProbeMemoryPattern(StreamExecutor& executor, double share,
                                          Heartbeat heartbeat) {
  ASSIGN_OR_RETURN(const auto streams, StreamsForMemory(executor));
  const auto wanted =
      static_cast<int64_t>(share * static_cast<double>(executor.description().free_memory)) / kMiB *
      kMiB;
  const int64_t piece = std::clamp(wanted / 64 / kMiB * kMiB, kMiB, 512 * kMiB);
  std::vector<DeviceMemory> regions;
  int64_t tested = 0;
  while (tested < wanted) {
    const absl::StatusOr<DeviceMemory> region =
        streams[regions.size() % streams.size()]->Allocate(std::min(piece, wanted - tested));
    if (absl::IsResourceExhausted(region.status())) break;
    RETURN_IF_ERROR(region.status());
    tested += static_cast<int64_t>(regions.emplace_back(*region).size);
    heartbeat();
  }

  const uint64_t seed = FreshSeed();
  const auto write_all = [&](bool inverted) {
    for (size_t i = 0; i < regions.size(); ++i) {
      Stream& stream = streams[i % streams.size()]->stream();
      RETURN_IF_ERROR(stream.BlockHostUntilDone());
      RETURN_IF_ERROR(LaunchWritePattern(stream, regions[i], Pattern(seed + i), inverted));
      heartbeat();
    }
    return absl::OkStatus();
  };
  for (const bool inverted : {false, true}) {
    RETURN_IF_ERROR(write_all(inverted));
    for (size_t i = 0; i < regions.size(); ++i) {
      RETURN_IF_ERROR(
          streams[i % streams.size()]->ExpectPattern(regions[i], Pattern(seed + i), inverted));
      heartbeat();
    }
  }
  return static_cast<double>(tested);
}

absl::StatusOr<double> ProbeLaunchLatency(StreamExecutor& executor) {
  constexpr int kLaunches = 500;
  ASSIGN_OR_RETURN(const std::unique_ptr<ScratchStream> scratch, ScratchStream::Create(executor));
  ASSIGN_OR_RETURN(const DeviceMemory word, scratch->Allocate(sizeof(uint32_t)));
  Stream& stream = scratch->stream();
  RETURN_IF_ERROR(LaunchFill(stream, word, 1));
  std::vector<double> times(21);
  for (double& time : times) {
    const Event start = stream.RecordEvent(Timing::kOn);
    for (int i = 0; i < kLaunches; ++i) RETURN_IF_ERROR(LaunchStep(stream, word));
    const Event end = stream.RecordEvent(Timing::kOn);
    RETURN_IF_ERROR(end.Await());
    ASSIGN_OR_RETURN(const Nanos elapsed, end.ElapsedSince(start));
    time = static_cast<double>(elapsed) / kLaunches;
  }
  ASSIGN_OR_RETURN(const std::vector<uint32_t> found, scratch->Download<uint32_t>(word));
  if (found[0] != Steps(times.size() * kLaunches)(1))
    return DataLoss("not every one of {} kernels ran once", times.size() * kLaunches);
  return Median(times);
}

int64_t LargeCopyBytes(const DeviceDescription& device, VerifiedCopy::Route route) {
  const int64_t most =
      route == VerifiedCopy::Route::kOnDevice && !device.runs_on_host ? kGiB : 256 * kMiB;
  return std::clamp(device.free_memory / 32 / kMiB * kMiB, kMiB, most);
}

absl::StatusOr<std::vector<double>> ProbeBandwidth(const std::vector<VerifiedCopy*>& copies,
                                                   Nanos until, Heartbeat heartbeat) {
  constexpr int64_t kCopies = 4;
  constexpr size_t kFewestSamples = 7;
  // These also wake a link that had slowed down while idle.
  RETURN_IF_ERROR(TimeCopies(copies, kCopies).status());
  std::vector<std::vector<double>> rates(copies.size() + 1);
  while (rates[0].size() < kFewestSamples || RunningTime() < until) {
    ASSIGN_OR_RETURN(const std::vector<Nanos> times, TimeCopies(copies, kCopies));
    if (std::ranges::min(times) <= 0)
      return Internal("the device's clock did not advance during a copy");
    double all = 0;
    for (size_t i = 0; i < copies.size(); ++i) {
      const double moved = 1e9 * static_cast<double>(kCopies * copies[i]->bytes());
      rates[i].push_back(moved / static_cast<double>(times[i]));
      all += moved;
    }
    rates.back().push_back(all / static_cast<double>(std::ranges::max(times)));
    heartbeat();
  }
  for (VerifiedCopy* copy : copies) RETURN_IF_ERROR(copy->Verify());
  std::vector<double> medians;
  std::ranges::transform(rates, std::back_inserter(medians), Median);
  return medians;
}

std::optional<int> NumaNodeOf(ConstBytes memory) {
  constexpr unsigned long kNodeOfAddress = 1 | 2;  // MPOL_F_NODE and MPOL_F_ADDR.
  int node = 0;
  if (syscall(SYS_get_mempolicy, &node, nullptr, 0UL, &memory[memory.size() / 2], kNodeOfAddress) !=
      0)
    return std::nullopt;
  return node;
}

}  // namespace xla_dev

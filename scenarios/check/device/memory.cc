#include "scenarios/check/device/memory.h"

#include <algorithm>

#include "scenarios/check/device/card_models.h"
#include "scenarios/check/device/large_copies.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// The host's memory takes all its cores to get through.
absl::StatusOr<std::vector<std::unique_ptr<ScratchStream>>> StreamsForMemory(
    StreamExecutor& executor) {
  constexpr int kMostThreads = 32;
  const DeviceDescription& device = executor.description();
  std::vector<std::unique_ptr<ScratchStream>> streams(
      device.runs_on_host ? std::min(device.multiprocessors, kMostThreads) : 1);
  for (std::unique_ptr<ScratchStream>& scratch : streams) {
    XLA_DEV_ASSIGN_OR_RETURN(scratch, ScratchStream::Create(executor));
  }
  return streams;
}

}  // namespace

// All is written before any is read, so that the caches have forgotten it and a write that lands in
// the wrong place shows. The second pass turns every bit over.
absl::StatusOr<double> MemoryPatternProbe::Run(StreamExecutor& executor, Prober& prober) const {
  XLA_DEV_ASSIGN_OR_RETURN(const auto streams, StreamsForMemory(executor));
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
    XLA_DEV_RETURN_IF_ERROR(region.status());
    tested += static_cast<int64_t>(regions.emplace_back(*region).size);
    prober.RenewTimeout();
  }

  const uint64_t seed = FreshSeed();
  const auto write_all = [&](bool inverted) {
    for (size_t i = 0; i < regions.size(); ++i) {
      Stream& stream = streams[i % streams.size()]->stream();
      XLA_DEV_RETURN_IF_ERROR(stream.BlockHostUntilDone());
      XLA_DEV_RETURN_IF_ERROR(LaunchWritePattern(stream, regions[i], Pattern(seed + i), inverted));
      prober.RenewTimeout();
    }
    return absl::OkStatus();
  };
  for (const bool inverted : {false, true}) {
    XLA_DEV_RETURN_IF_ERROR(write_all(inverted));
    for (size_t i = 0; i < regions.size(); ++i) {
      XLA_DEV_RETURN_IF_ERROR(
          streams[i % streams.size()]->ExpectPattern(regions[i], Pattern(seed + i), inverted));
      prober.RenewTimeout();
    }
  }
  return static_cast<double>(tested);
}

void MemoryPatternProbe::Judge(double tested, DeviceResults& results) const {
  const DeviceDescription& device = results.device;
  const auto whole =
      static_cast<double>(device.runs_on_host ? device.free_memory : device.total_memory);
  const Advice drain = {"other work holds the rest, which went untested",
                        "drain the node and check again, or choose a part with --memory-share"};
  CheckResult& result = results.Judge(
      Check::kMemoryPattern, tested,
      fmt::format("{} held a pattern and its inverse, {} of the {} memory",
                  FormatBytes(static_cast<int64_t>(tested)), FormatPercent(tested / whole),
                  device.runs_on_host ? "available" : "device's"),
      {0.75 * share * whole, "three quarters of the share to be tested", CheckStatus::kWarn,
       drain});
  if (share_was_chosen) return;
  if (result.status == CheckStatus::kPass && result.source != kLimitsSource &&
      results.log(Gauge::kProcesses).first > 0) {
    result.status = CheckStatus::kSkip;
    result.message += "; the rest was left to another process";
    result.advice = drain;
  }
  result.unsettled = result.status == CheckStatus::kWarn;
}

absl::StatusOr<double> MemoryBandwidthProbe::Run(StreamExecutor& executor, Prober& prober) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto copy,
                           CreateLargeCopy(executor, VerifiedCopy::Route::kOnDevice));
  XLA_DEV_ASSIGN_OR_RETURN(const CopyRates rates,
                           TimeLargeCopies({copy.get()}, 0, prober.heartbeat()));
  return rates.together;
}

void MemoryBandwidthProbe::Judge(double rate, DeviceResults& results) {
  Expectation expectation{.source = "the memory's peak is unknown",
                          .advice = {"slow memory: a low clock, throttling, or a failing channel",
                                     "see throttle, then " + std::string(kReturnIt)}};
  if (const auto peak = static_cast<double>(results.device.peak_memory_bandwidth); peak > 0) {
    const double share = ModelOf(results.device.name).memory_share;
    expectation.value = share * peak / 2;
    expectation.source = fmt::format("{} of a peak of {}, halved as a copy reads and writes",
                                     FormatPercent(share), FormatByteRate(peak));
  }
  results.Judge(Check::kMemoryBandwidth, rate, "a copy on the device moves " + FormatByteRate(rate),
                expectation);
}

}  // namespace xla_dev::check

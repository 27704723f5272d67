#include "scenarios/check/device/execution.h"

#include "reports/stats/statistics.h"
#include "scenarios/workloads/verified_copy.h"
#include "scenarios/workloads/verified_matmul.h"
#include "xla_dev/base/units.h"
#include "xla_dev/runtime/stream_pool.h"

namespace xla_dev::check {
namespace {

constexpr size_t kWordBytes = sizeof(uint32_t);

absl::StatusOr<Verified> ExpectOneStep(Stream& stream, ScratchStream& scratch) {
  const auto start = static_cast<uint32_t>(FreshSeed());
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory word, scratch.Allocate(kWordBytes));
  XLA_DEV_RETURN_IF_ERROR(LaunchFill(stream, word, start));
  XLA_DEV_RETURN_IF_ERROR(LaunchStep(stream, word));
  XLA_DEV_RETURN_IF_ERROR(stream.BlockHostUntilDone());
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<uint32_t> found, scratch.Download<uint32_t>(word));
  if (found[0] == Steps(1)(start)) return Verified();
  return DataLoss("the smallest kernel gave {:#010x}, not {:#010x}", found[0], Steps(1)(start));
}

}  // namespace

absl::StatusOr<DeviceDescription> OpenProbe::Run(StreamExecutor& executor, Prober& /*prober*/) {
  return executor.description();
}

absl::StatusOr<Verified> LaunchProbe::Run(StreamExecutor& executor, Prober& /*prober*/) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::unique_ptr<ScratchStream> scratch,
                           ScratchStream::Create(executor));
  return ExpectOneStep(scratch->stream(), *scratch);
}

// One stream sets a word behind slow work, and the other must wait for that before it takes a step.
absl::StatusOr<Verified> OrderingProbe::Run(StreamExecutor& executor, Prober& /*prober*/) {
  constexpr size_t kRounds = 64;
  constexpr uint64_t kSlowWork = 1 << 18;
  XLA_DEV_ASSIGN_OR_RETURN(const std::unique_ptr<ScratchStream> scratch,
                           ScratchStream::Create(executor));
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory word, scratch->Allocate(kWordBytes));
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory ballast, scratch->Allocate(128 * kWordBytes));
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory trail, scratch->Allocate(kRounds * kWordBytes));
  size_t called_in_order = 0;
  XLA_DEV_ASSIGN_OR_RETURN(const Stream::Ptr consumer, executor.CreateStream());
  Stream& producer = scratch->stream();
  const auto start = static_cast<uint32_t>(FreshSeed());
  for (uint32_t round = 0; round < kRounds; ++round) {
    XLA_DEV_RETURN_IF_ERROR(LaunchMix(producer, ballast.Slice(0, ballast.size / 2),
                                      ballast.Slice(ballast.size / 2, ballast.size), kSlowWork));
    XLA_DEV_RETURN_IF_ERROR(LaunchFill(producer, word, start + round));
    XLA_DEV_RETURN_IF_ERROR(consumer->WaitFor(producer));
    XLA_DEV_RETURN_IF_ERROR(LaunchStep(*consumer, word));
    XLA_DEV_RETURN_IF_ERROR(
        consumer->CopyOnDevice(word, trail.Slice(round * kWordBytes, kWordBytes)));
    XLA_DEV_RETURN_IF_ERROR(producer.WaitFor(*consumer));
  }
  for (size_t round = 0; round < kRounds; ++round) {
    XLA_DEV_RETURN_IF_ERROR(
        consumer->Callback([&called_in_order, round](const absl::Status& status) {
          called_in_order += called_in_order == round ? 1 : 0;
          return status;
        }));
  }
  XLA_DEV_RETURN_IF_ERROR(consumer->BlockHostUntilDone());
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<uint32_t> found, scratch->Download<uint32_t>(trail));
  for (uint32_t round = 0; round < kRounds; ++round) {
    if (found[round] != Steps(1)(start + round))
      return DataLoss("a stream did not wait for an event, in round {} of {}", round + 1, kRounds);
  }
  if (called_in_order != kRounds) return DataLoss("a stream's callbacks ran out of order");
  return Verified();
}

// A small input grows into a large output, which only its checksum leaves the device.
absl::StatusOr<Verified> ArithmeticProbe::Run(StreamExecutor& executor, Prober& /*prober*/) {
  constexpr size_t kSmall = 1024;
  constexpr size_t kLarge = size_t{1} << 20;
  constexpr uint64_t kMultiplyAdds = 16 * kLarge;
  XLA_DEV_ASSIGN_OR_RETURN(const std::unique_ptr<ScratchStream> scratch,
                           ScratchStream::Create(executor));
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory small, scratch->Allocate(kSmall * kWordBytes));
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory large, scratch->Allocate(kLarge * kWordBytes));
  std::vector<uint32_t> words(kSmall);
  Pattern(FreshSeed()).Fill(std::as_writable_bytes(std::span(words)));
  XLA_DEV_RETURN_IF_ERROR(scratch->Upload(std::as_bytes(std::span(words)), small));
  XLA_DEV_RETURN_IF_ERROR(LaunchMix(scratch->stream(), small, large, kMultiplyAdds));
  XLA_DEV_RETURN_IF_ERROR(LaunchMix(scratch->stream(), large, small, 0));
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<uint32_t> found, scratch->Download<uint32_t>(small));

  std::vector<uint32_t> results(kLarge);
  MixReference(kSmall, kLarge, kMultiplyAdds).Compute(words, results);
  MixReference(kLarge, kSmall, 0).Compute(results, words);
  if (found != words)
    return DataLoss("a kernel computed a wrong result among {} integers, and reported no error",
                    kLarge);

  constexpr size_t kSide = 256;
  XLA_DEV_RETURN_IF_ERROR(VerifiedMatmul::Create(executor, kSide).status());
  return Verified();
}

absl::StatusOr<Verified> CopiesProbe::Run(StreamExecutor& executor, Prober& /*prober*/) {
  using enum VerifiedCopy::Route;
  for (const VerifiedCopy::Route route : {kUpload, kDownload, kOnDevice}) {
    for (const int64_t bytes : {VerifiedCopy::kGrain, 64 * kKiB + VerifiedCopy::kGrain, 8 * kMiB}) {
      XLA_DEV_ASSIGN_OR_RETURN(const std::unique_ptr<VerifiedCopy> copy,
                               VerifiedCopy::Create(executor, route, bytes));
      XLA_DEV_RETURN_IF_ERROR(copy->Prepare());
      XLA_DEV_RETURN_IF_ERROR(copy->Enqueue());
      XLA_DEV_RETURN_IF_ERROR(copy->Verify());
    }
  }
  return Verified();
}

absl::StatusOr<Verified> RecoveryProbe::Run(StreamExecutor& executor, Prober& /*prober*/) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::unique_ptr<ScratchStream> bystander,
                           ScratchStream::Create(executor));
  StreamPool pool(executor);
  {
    XLA_DEV_ASSIGN_OR_RETURN(const StreamPool::Lease victim, pool.Borrow());
    LaunchOversized(*victim).IgnoreError();
    if (victim->BlockHostUntilDone().ok())
      return DataLoss("a launch that is too large was not refused");
    XLA_DEV_RETURN_IF_ERROR(Annotate(ExpectOneStep(bystander->stream(), *bystander).status(),
                                     "beside the failed stream"));
  }
  XLA_DEV_ASSIGN_OR_RETURN(const StreamPool::Lease next, pool.Borrow());
  XLA_DEV_RETURN_IF_ERROR(
      Annotate(ExpectOneStep(*next, *bystander).status(), "after the failed stream"));
  return Verified();
}

absl::StatusOr<double> LaunchLatencyProbe::Run(StreamExecutor& executor, Prober& /*prober*/) {
  constexpr int kLaunches = 500;
  XLA_DEV_ASSIGN_OR_RETURN(const std::unique_ptr<ScratchStream> scratch,
                           ScratchStream::Create(executor));
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory word, scratch->Allocate(sizeof(uint32_t)));
  Stream& stream = scratch->stream();
  XLA_DEV_RETURN_IF_ERROR(LaunchFill(stream, word, 1));
  std::vector<double> times(21);
  for (double& time : times) {
    const Event start = stream.RecordEvent(Timing::kOn);
    for (int i = 0; i < kLaunches; ++i) XLA_DEV_RETURN_IF_ERROR(LaunchStep(stream, word));
    const Event end = stream.RecordEvent(Timing::kOn);
    XLA_DEV_RETURN_IF_ERROR(end.Await());
    XLA_DEV_ASSIGN_OR_RETURN(const Nanos elapsed, end.ElapsedSince(start));
    time = static_cast<double>(elapsed) / kLaunches;
  }
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<uint32_t> found, scratch->Download<uint32_t>(word));
  if (found[0] != Steps(times.size() * kLaunches)(1))
    return DataLoss("not every one of {} kernels ran once", times.size() * kLaunches);
  return Median(times);
}

void LaunchLatencyProbe::Judge(double latency, DeviceResults& results) {
  Expectation expectation{
      20.0 * kMicrosecond,
      "3.5 times SuperBench's figure for an A100",
      CheckStatus::kWarn,
      {"a slow or busy CPU, or a virtualised GPU", "check the CPU's governor and load"}};
  if (results.device.runs_on_host)
    expectation = {.source = "no figure is expected of a CPU", .advice = expectation.advice};
  results.Judge(Check::kLaunchLatency, latency, "a launch takes " + FormatDuration(latency),
                expectation);
}

}  // namespace xla_dev::check

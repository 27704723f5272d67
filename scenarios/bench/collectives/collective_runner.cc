#include "scenarios/bench/collectives/collective_runner.h"

#include <algorithm>

#include "xla_dev/base/units.h"
#include "xla_dev/stream_executor/platform.h"

namespace xla_dev::bench {
namespace {

constexpr uint32_t kSideKernelInput = 0x5eed;

// The work follows from the size, so that runs agree. It takes about as long as the collective.
uint64_t SideKernelWork(const Stream& stream, int64_t bytes) {
  const DeviceDescription& device = stream.executor().description();
  return bytes * (device.runs_on_host ? 4 : std::max(1, device.multiprocessors / 8));
}

}  // namespace

absl::StatusOr<std::unique_ptr<CollectiveRunner>> CollectiveRunner::Create(
    Platform& platform, const ClusterSetup& setup, const CliqueShape& shape, int number) {
  auto runner = std::make_unique<CollectiveRunner>();
  std::vector<StreamExecutor*> executors;
  for (int rank = 0; rank < shape.local_ranks; ++rank) {
    XLA_DEV_ASSIGN_OR_RETURN(
        executors.emplace_back(),
        platform.ExecutorForDevice(setup.devices[rank % setup.devices.size()]));
    SideKernel& kernel = runner->kernels_.emplace_back();
    XLA_DEV_ASSIGN_OR_RETURN(kernel.scratch, ScratchStream::Create(*executors.back()));
    // A quarter of the threads that a GPU can hold, which leaves room for NCCL's own kernel.
    const int64_t bytes = 2 * kKiB * std::max(executors.back()->description().multiprocessors, 16);
    XLA_DEV_ASSIGN_OR_RETURN(kernel.input, kernel.scratch->Allocate(bytes));
    XLA_DEV_ASSIGN_OR_RETURN(kernel.output, kernel.scratch->Allocate(bytes));
    XLA_DEV_RETURN_IF_ERROR(LaunchFill(kernel.scratch->stream(), kernel.input, kSideKernelInput));
  }
  const collectives::CliqueOptions options{.process = setup.process,
                                           .processes = setup.processes,
                                           .key = KeyOfClique(number),
                                           .interface = setup.interface,
                                           .timeout = setup.timeout,
                                           .blocks = true};
  XLA_DEV_ASSIGN_OR_RETURN(
      runner->collective_,
      VerifiedCollective::Create(executors, setup.folder, options, shape.most_bytes));
  return runner;
}

absl::Status CollectiveRunner::Measure(collectives::Collective collective, int64_t bytes,
                                       Compute compute, Turn& turn) {
  const int64_t most = compute == Compute::kNone ? collective_->MostInBatch(bytes) : 1;
  for (int64_t left = turn.count(); left > 0; left -= most) {
    const int64_t count = std::min(left, most);
    XLA_DEV_RETURN_IF_ERROR(collective_
                                ->Largest({static_cast<int64_t>(collective), bytes, count,
                                           static_cast<int64_t>(compute)})
                                .status());
    XLA_DEV_RETURN_IF_ERROR(RunBatch({collective, bytes, count}, compute, turn));
  }
  turn.NoteBatch(std::min(turn.count(), most));
  return absl::OkStatus();
}

absl::Status CollectiveRunner::Follow(absl::FunctionRef<void()> before_batch) {
  while (true) {
    before_batch();
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<int64_t> order, collective_->Largest({0, 0, 0, 0}));
    if (order[0] >= collectives::kCollectives || order[1] == 0 || order[2] == 0 ||
        order[2] > collective_->MostInBatch(order[1]))
      return DataLoss("the first rank's order arrived garbled");
    Turn unused({});
    XLA_DEV_RETURN_IF_ERROR(
        RunBatch({static_cast<collectives::Collective>(order[0]), order[1], order[2]},
                 static_cast<Compute>(order[3]), unused));
  }
}

absl::Status CollectiveRunner::RunBatch(const VerifiedCollective::Batch& batch, Compute compute,
                                        Turn& turn) {
  for (const SideKernel& kernel : kernels_) {
    if (compute != Compute::kNone)
      XLA_DEV_RETURN_IF_ERROR(LaunchFill(kernel.scratch->stream(), kernel.output, 0));
    XLA_DEV_RETURN_IF_ERROR(kernel.scratch->stream().BlockHostUntilDone());
  }
  XLA_DEV_RETURN_IF_ERROR(collective_->Prepare(batch));
  XLA_DEV_RETURN_IF_ERROR(
      turn.Measure([&](std::vector<double>& laps) -> absl::StatusOr<Turn::Span> {
        Nanos kernel_time = 0;
        XLA_DEV_ASSIGN_OR_RETURN(const Nanos own, TimeBatch(batch.bytes, compute, kernel_time));
        XLA_DEV_ASSIGN_OR_RETURN(const std::vector<int64_t> slowest,
                                 collective_->Largest({own, kernel_time}));
        laps.push_back(static_cast<double>(slowest[0]) / static_cast<double>(batch.count));
        if (compute == Compute::kAfter) turn.Note("kernel_ns", static_cast<double>(slowest[1]));
        return Turn::Span{slowest[0], batch.count};
      }));
  if (compute != Compute::kNone) XLA_DEV_RETURN_IF_ERROR(VerifyKernels(batch.bytes));
  return collective_->Verify();
}

absl::StatusOr<Nanos> CollectiveRunner::TimeBatch(int64_t bytes, Compute compute,
                                                  Nanos& kernel_time) {
  const Nanos start = Now();
  if (compute != Compute::kBeside) XLA_DEV_RETURN_IF_ERROR(collective_->Run().status());
  const Nanos kernel_start = Now();
  if (compute == Compute::kNone) return kernel_start - start;
  for (const SideKernel& kernel : kernels_) {
    Stream& stream = kernel.scratch->stream();
    XLA_DEV_RETURN_IF_ERROR(
        LaunchMix(stream, kernel.input, kernel.output, SideKernelWork(stream, bytes)));
  }
  if (compute == Compute::kBeside) XLA_DEV_RETURN_IF_ERROR(collective_->Run().status());
  for (const SideKernel& kernel : kernels_)
    XLA_DEV_RETURN_IF_ERROR(kernel.scratch->stream().BlockHostUntilDone());
  kernel_time = Now() - kernel_start;
  return Now() - start;
}

absl::Status CollectiveRunner::VerifyKernels(int64_t bytes) {
  for (const SideKernel& kernel : kernels_) {
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<uint32_t> found,
                             kernel.scratch->Download<uint32_t>(kernel.output));
    const MixReference reference(found.size(), found.size(),
                                 SideKernelWork(kernel.scratch->stream(), bytes));
    for (size_t i = 0; i < found.size(); ++i) {
      if (found[i] != reference.Item(i, kSideKernelInput))
        return DataLoss("the kernel beside the collective gave a wrong result");
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_dev::bench

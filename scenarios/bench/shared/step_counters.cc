#include "scenarios/bench/shared/step_counters.h"

#include <utility>

#include "xla_dev/stream_executor/fixed_kernels.h"

namespace xla_dev::bench {

StepCounters::StepCounters(StreamPool::Lease stream, ScopedShapedBuffer words, int count)
    : stream_(std::move(stream)),
      words_(std::move(words)),
      tallies_(count),
      on_host_(count * kStride / sizeof(uint32_t)) {}

absl::StatusOr<std::unique_ptr<StepCounters>> StepCounters::Create(RuntimeTestbed& group,
                                                                   int count) {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape shape, Shape::Array(PrimitiveType::kU8, {count, kStride}));
  XLA_DEV_ASSIGN_OR_RETURN(
      ScopedShapedBuffer words,
      group.backend().transfer_manager().AllocateScopedShapedBuffer(shape, group.allocator()));
  XLA_DEV_ASSIGN_OR_RETURN(StreamPool::Lease stream, group.BorrowStream());
  return std::unique_ptr<StepCounters>(
      new StepCounters(std::move(stream), std::move(words), count));
}

absl::Status StepCounters::Reset(const Pattern& pattern) {
  const Bytes bytes = std::as_writable_bytes(std::span(on_host_));
  pattern.Fill(bytes);
  for (size_t i = 0; i < tallies_.size(); ++i) {
    tallies_[i] = {.start = on_host_[i * kStride / sizeof(uint32_t)]};
  }
  XLA_DEV_RETURN_IF_ERROR(stream_->CopyToDevice(bytes, words_.root()));
  return stream_->BlockHostUntilDone();
}

absl::Status StepCounters::Advance(Stream& stream, int counter) {
  tallies_[counter].steps += 1;
  return LaunchStep(stream, words_.root().Slice(counter * kStride, sizeof(uint32_t)));
}

absl::Status StepCounters::Verify() {
  XLA_DEV_RETURN_IF_ERROR(
      stream_->CopyToHost(words_.root(), std::as_writable_bytes(std::span(on_host_))));
  XLA_DEV_RETURN_IF_ERROR(stream_->BlockHostUntilDone());
  for (size_t i = 0; i < tallies_.size(); ++i) {
    const uint32_t expected = Steps(tallies_[i].steps)(tallies_[i].start);
    const uint32_t found = on_host_[i * kStride / sizeof(uint32_t)];
    if (found == expected) continue;
    return DataLoss("wrong data after {} kernels: expected {:#010x}, found {:#010x}",
                    tallies_[i].steps, expected, found);
  }
  return absl::OkStatus();
}

}  // namespace xla_dev::bench

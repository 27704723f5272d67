#include "xla_dev/runtime/transfer_manager.h"

#include <utility>

#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {
namespace {

// Reads the clock only if someone asked for the times.
class StageClock {
 public:
  explicit StageClock(TransferStages* stages) : stages_(stages), last_(stages ? Now() : 0) {}

  void Charge(Nanos TransferStages::* stage) {
    if (stages_ == nullptr) return;
    const Nanos now = Now();
    stages_->*stage += now - std::exchange(last_, now);
  }

 private:
  TransferStages* stages_;
  Nanos last_;
};

absl::StatusOr<StagedTransfer> Stage(const Stream& stream, Direction direction,
                                     const Literal& literal, const ShapedBuffer& buffer) {
  XLA_DEV_RETURN_IF_ERROR(CheckMayUseDevice());
  if (buffer.ordinal() != stream.executor().ordinal()) {
    return InvalidArgument("the buffer is on device {}, but the stream is on device {}",
                           buffer.ordinal(), stream.executor().ordinal());
  }
  return StagedTransfer::Stage(direction, literal, buffer, stream.executor());
}

absl::Status TransferAndWait(Stream& stream, Direction direction, const Literal& literal,
                             const ShapedBuffer& buffer, TransferStages* stages) {
  XLA_DEV_RETURN_IF_ERROR(CheckMayBlock());
  StageClock clock(stages);
  {
    XLA_DEV_ASSIGN_OR_RETURN(const StagedTransfer transfer,
                             Stage(stream, direction, literal, buffer));
    clock.Charge(&TransferStages::staging);
    absl::Status status = transfer.Enqueue(stream);
    clock.Charge(&TransferStages::enqueue);
    // Even after a refusal: the copies before it are still using the memory.
    status.Update(stream.BlockHostUntilDone());
    clock.Charge(&TransferStages::wait);
    XLA_DEV_RETURN_IF_ERROR(status);
    transfer.Finish();
  }
  clock.Charge(&TransferStages::staging);
  return absl::OkStatus();
}

}  // namespace

PendingTransfer::PendingTransfer(Stream& stream, Memory memory, const ScopedShapedBuffer& buffer)
    : stream_(stream), memory_(std::make_unique<Memory>(std::move(memory))) {
  memory_->staged.Enqueue(stream).IgnoreError();  // A refusal fails the stream, and so the event.
  copied_ = stream.RecordEvent();
  buffer.RecordUse(copied_);
}

PendingTransfer::~PendingTransfer() {
  if (memory_) std::move(*this).Then([](const absl::Status&) {});
}

void PendingTransfer::Then(DoneCallback done) && {
  stream_.OnCompletion(
      [memory = std::move(memory_), tell = std::move(done)](absl::Status status) mutable {
        if (status.ok()) memory->staged.Finish();
        memory.reset();
        tell(std::move(status));
      });
}

size_t TransferManager::GetByteSizeRequirement(const Shape& shape) { return DeviceByteSize(shape); }

absl::StatusOr<ScopedShapedBuffer> TransferManager::AllocateScopedShapedBuffer(
    const Shape& host_shape, CachingAllocator& allocator, const Stream* stream) const {
  ScopedShapedBuffer buffer(
      ShapedBuffer(host_shape, HostShapeToDeviceShape(host_shape), allocator.executor().ordinal()),
      allocator);
  const auto nodes = buffer.device_shape().Nodes();
  for (size_t i = 0; i < nodes.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(buffer.regions()[i],
                             allocator.Allocate(DeviceByteSize(*nodes[i]), stream));
  }
  return buffer;
}

absl::Status TransferManager::TransferLiteralToDevice(Stream& stream, const Literal& source,
                                                      const ShapedBuffer& target,
                                                      TransferStages* stages) const {
  return TransferAndWait(stream, Direction::kToDevice, source, target, stages);
}

absl::Status TransferManager::TransferLiteralFromDevice(Stream& stream, const ShapedBuffer& source,
                                                        const Literal& target,
                                                        TransferStages* stages) const {
  return TransferAndWait(stream, Direction::kToHost, target, source, stages);
}

absl::StatusOr<Literal> TransferManager::TransferLiteralFromDevice(
    Stream& stream, const ShapedBuffer& source) const {
  XLA_DEV_ASSIGN_OR_RETURN(Literal literal, Literal::Create(source.host_shape()));
  XLA_DEV_RETURN_IF_ERROR(TransferLiteralFromDevice(stream, source, literal));
  return literal;
}

absl::StatusOr<PendingTransfer> TransferManager::TransferLiteralToDeviceAsync(
    Stream& stream, const Literal& source, const ScopedShapedBuffer& target) const {
  XLA_DEV_ASSIGN_OR_RETURN(StagedTransfer staged,
                           Stage(stream, Direction::kToDevice, source, target));
  return PendingTransfer(stream, {std::move(staged), source}, target);
}

absl::StatusOr<PendingTransfer> TransferManager::TransferLiteralFromDeviceAsync(
    Stream& stream, const ScopedShapedBuffer& source, const Literal& target) const {
  XLA_DEV_ASSIGN_OR_RETURN(StagedTransfer staged,
                           Stage(stream, Direction::kToHost, target, source));
  return PendingTransfer(stream, {std::move(staged), target}, source);
}

absl::Status TransferManager::WriteTupleIndexTablesAsync(Stream& stream,
                                                         const ScopedShapedBuffer& buffer) const {
  if (buffer.device_shape().is_array()) return absl::OkStatus();
  XLA_DEV_ASSIGN_OR_RETURN(StagedTransfer tables,
                           StagedTransfer::StageTables(buffer, stream.executor()));
  absl::Status enqueued = tables.Enqueue(stream);
  buffer.RecordUse(stream.RecordEvent());
  stream.OnCompletion([held = std::move(tables)](const absl::Status&) {});
  return enqueued;
}

absl::Status TransferManager::TransferLiteralToInfeed(StreamExecutor& /*executor*/,
                                                      const Literal& /*source*/) {
  return Unimplemented("this platform has no infeed");
}

absl::Status TransferManager::TransferLiteralFromOutfeed(StreamExecutor& /*executor*/,
                                                         const Literal& /*target*/) {
  return Unimplemented("this platform has no outfeed");
}

absl::Status TransferManager::ResetDevice(StreamExecutor& /*executor*/) {
  return Unimplemented("this platform's devices cannot be reset");
}

}  // namespace xla_dev

#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "xla_dev/base/clock.h"
#include "xla_dev/base/status_future.h"
#include "xla_dev/runtime/shaped_buffer.h"
#include "xla_dev/runtime/staged_transfer.h"
#include "xla_dev/shape/literal.h"
#include "xla_dev/stream_executor/stream.h"

namespace xla_dev {

// Where a blocking transfer spent its time.
struct TransferStages {
  Nanos staging = 0;  // Checks, tuple tables and layout conversion.
  Nanos enqueue = 0;
  Nanos wait = 0;
};

// A transfer whose copies are on a stream. Use or drop it while that stream is still yours.
class PendingTransfer {
 public:
  PendingTransfer(PendingTransfer&&) noexcept = default;
  PendingTransfer& operator=(PendingTransfer&&) = delete;
  ~PendingTransfer();  // The transfer goes on unobserved.

  // Follows the copies, and carries their error.
  const Event& copied() const { return copied_; }

  // Calls `done`, as a completion, once the data has arrived, or the transfer has failed
  // and nothing is touching the literal any more.
  void Then(DoneCallback done) &&;

 private:
  friend class TransferManager;
  struct Memory {
    StagedTransfer staged;
    Literal literal;
  };
  PendingTransfer(Stream& stream, Memory memory, const ScopedShapedBuffer& buffer);

  Stream& stream_;
  std::unique_ptr<Memory> memory_;
  Event copied_;
};

// Moves literals to and from a device, bit for bit, converting layouts on the host. Thread-safe.
//
// A transfer follows the earlier work of its stream. Before enqueueing anything it refuses, with
// InvalidArgument, a literal of an incompatible shape, a buffer of another device, and regions of
// the wrong size.
class TransferManager {
 public:
  virtual ~TransferManager() = default;

  // How the device stores a value: as the host does, unless a subclass chooses other layouts.
  virtual Shape HostShapeToDeviceShape(const Shape& host_shape) const { return host_shape; }

  // For one node: an array's elements, or a tuple's table of addresses.
  static size_t GetByteSizeRequirement(const Shape& shape);

  // Allocates every node, or none. `stream` is as for CachingAllocator::Allocate.
  absl::StatusOr<ScopedShapedBuffer> AllocateScopedShapedBuffer(
      const Shape& host_shape, CachingAllocator& allocator, const Stream* stream = nullptr) const;

  // These return when the data has arrived.
  absl::Status TransferLiteralToDevice(Stream& stream, const Literal& source,
                                       const ShapedBuffer& target,
                                       TransferStages* stages = nullptr) const;
  absl::Status TransferLiteralFromDevice(Stream& stream, const ShapedBuffer& source,
                                         const Literal& target,
                                         TransferStages* stages = nullptr) const;
  absl::StatusOr<Literal> TransferLiteralFromDevice(Stream& stream,
                                                    const ShapedBuffer& source) const;

  // These only enqueue. The transfer keeps a copy of the literal, and the buffer may be freed at
  // once. An error here means that nothing was enqueued.
  absl::StatusOr<PendingTransfer> TransferLiteralToDeviceAsync(
      Stream& stream, const Literal& source, const ScopedShapedBuffer& target) const;
  absl::StatusOr<PendingTransfer> TransferLiteralFromDeviceAsync(Stream& stream,
                                                                 const ScopedShapedBuffer& source,
                                                                 const Literal& target) const;

  // Enqueues the tuple tables of a buffer whose arrays are written on the device.
  absl::Status WriteTupleIndexTablesAsync(Stream& stream, const ScopedShapedBuffer& buffer) const;

  // No back end has these: all are Unimplemented.
  virtual absl::Status TransferLiteralToInfeed(StreamExecutor& executor, const Literal& source);
  virtual absl::Status TransferLiteralFromOutfeed(StreamExecutor& executor, const Literal& target);
  virtual absl::Status ResetDevice(StreamExecutor& executor);
};

}  // namespace xla_dev

#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/runtime/shaped_buffer.h"
#include "xla_dev/shape/literal.h"
#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev {

enum class Direction : uint8_t { kToDevice, kToHost };

// The copies that move one literal, and the tuple tables and converted arrays that they go
// through. It must live until they have finished. TransferManager is its public face.
class StagedTransfer {
 public:
  struct Copy {
    Bytes host;
    DeviceMemory device;
  };

  // Checks that the literal fits the buffer. Where device memory is the host's own, the stream
  // converts an array as it copies it. Otherwise this converts an upload's, into pinned memory.
  static absl::StatusOr<StagedTransfer> Stage(Direction direction, const Literal& literal,
                                              const ShapedBuffer& buffer, StreamExecutor& executor);

  // Only the tuple tables of a buffer whose arrays a program writes.
  static absl::StatusOr<StagedTransfer> StageTables(const ShapedBuffer& buffer,
                                                    StreamExecutor& executor);

  absl::Status Enqueue(Stream& stream) const;

  // Does a download's conversions, once its copies have arrived.
  void Finish() const;

  // For whoever would rather make the copies another way.
  std::span<const Copy> copies() const { return copies_; }
  absl::Status EnqueueConversions(Stream& stream) const;
  static absl::Status EnqueueCopy(Stream& stream, Direction direction, const Copy& copy);

 private:
  struct Conversion {
    Shape device_shape;
    Bytes device_order;
    Shape host_shape;
    Bytes host_order;
    HostBuffer storage;  // Of `device_order`, unless that is the device's memory.
  };

  StagedTransfer(Direction direction, StreamExecutor& executor)
      : direction_(direction), executor_(&executor) {}

  bool stream_converts() const { return executor_->description().runs_on_host; }

  static void Convert(Direction direction, const Conversion& conversion);

  absl::Status AddTables(const ShapedBuffer& buffer);
  absl::Status AddArray(const Shape& host_shape, Bytes host, const Shape& device_shape,
                        DeviceMemory device);

  Direction direction_;
  StreamExecutor* executor_;
  absl::InlinedVector<Copy, 1> copies_;
  HostBuffer tables_;
  std::vector<Conversion> conversions_;
};

// An array's elements, or a tuple's table of addresses.
size_t DeviceByteSize(const Shape& shape);

}  // namespace xla_dev

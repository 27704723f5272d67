#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "runtime/shaped_buffer.h"
#include "shape/literal.h"
#include "stream_executor/stream.h"

namespace xla_dev {

enum class Direction : uint8_t { kToDevice, kToHost };

// The copies that move one literal, and the tuple tables and converted arrays that they go
// through. It must live until they have finished. TransferManager is its public face.
class StagedTransfer {
 public:
  // Checks that the literal fits the buffer, and for an upload does the conversions.
  static absl::StatusOr<StagedTransfer> Stage(Direction direction, const Literal& literal,
                                              const ShapedBuffer& buffer);

  // Only the tuple tables of a buffer whose arrays a program writes.
  static StagedTransfer StageTables(const ShapedBuffer& buffer);

  absl::Status Enqueue(Stream& stream) const;

  // Does a download's conversions, once its copies have arrived.
  void Finish() const;

 private:
  struct Copy {
    Bytes host;
    DeviceMemory device;
  };
  struct Conversion {
    Shape device_shape;
    HostBuffer device_order;
    Shape host_shape;
    Bytes host_order;
  };

  explicit StagedTransfer(Direction direction) : direction_(direction) {}

  void AddTables(const ShapedBuffer& buffer);
  absl::Status AddArray(const Shape& host_shape, Bytes host, const Shape& device_shape,
                        DeviceMemory device);

  Direction direction_;
  absl::InlinedVector<Copy, 1> copies_;
  std::vector<uint64_t> tables_;
  std::vector<Conversion> conversions_;
};

// An array's elements, or a tuple's table of addresses.
size_t DeviceByteSize(const Shape& shape);

}  // namespace xla_dev

#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <absl/status/statusor.h>

#include "xla_dev/jit/tensor.h"
#include "xla_dev/shape/shape.h"
#include "xla_dev/stream_executor/platform.h"

namespace xla_dev {

enum class StreamMode : uint8_t {
  kSingle,  // One stream does everything.
  kMulti,   // Compute and uploads have one each, and every download borrows its own.
};

// Maps a tensor's logical shape to the one it is stored in: other dimensions or another layout for
// the same elements.
using ShapeRepresentationFn = std::function<absl::StatusOr<Shape>(const Shape& logical)>;

// The shape that a tensor physically takes up.
using PaddedShapeFn = std::function<absl::StatusOr<Shape>(const Tensor&)>;

// What never changes about an XlaDevice.
struct DeviceMetadata {
  int ordinal;
  const Platform* platform;
  std::string compilation_device_type;
  StreamMode stream_mode;
  bool transfer_as_literal;
  ShapeRepresentationFn shape_representation_fn;
  PaddedShapeFn padded_shape_fn;
};

}  // namespace xla_dev

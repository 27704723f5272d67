#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "xla_dev/base/host_buffer.h"
#include "xla_dev/jit/xla_tensor.h"
#include "xla_dev/shape/literal.h"
#include "xla_dev/shape/shape.h"

namespace xla_dev {

// A row-major array on the host or on a device. Copies share the storage.
class Tensor {
 public:
  // Uninitialised, in pageable memory.
  static absl::StatusOr<Tensor> OnHost(PrimitiveType type, Dimensions dimensions);

  // Takes over `storage`, which must be of the array's size and start at an even address.
  static absl::StatusOr<Tensor> OnHost(PrimitiveType type, Dimensions dimensions,
                                       HostBuffer storage);

  // A host tensor with a copy of an array literal's values.
  static absl::StatusOr<Tensor> FromLiteral(const Literal& literal);

  // With an XlaTensor that has no memory yet, or, if it has no elements, without one.
  static absl::StatusOr<Tensor> OnDevice(PrimitiveType type, Dimensions dimensions,
                                         CachingAllocator& allocator);

  // An empty host tensor.
  Tensor();

  const Shape& shape() const { return shape_; }
  bool empty() const { return shape_.element_count() == 0; }
  bool on_device() const { return on_device_; }

  // Null for host tensors and empty ones.
  XlaTensor* xla_tensor() const { return xla_tensor_.get(); }

  // Null also until it has device memory.
  const ScopedShapedBuffer* shaped_buffer() const {
    return xla_tensor_ ? xla_tensor_->shaped_buffer() : nullptr;
  }

  // Empty for device tensors.
  Bytes bytes() const { return bytes_; }
  template <typename T>
  std::span<T> data() const {
    return ViewAs<T>(bytes_);
  }

  // A host tensor's bytes as a literal of `shape`, which keeps them alive.
  absl::StatusOr<Literal> AsLiteral(const Shape& shape) const;

  // Rows `begin` to `end` of a host tensor. It shares the storage, unless it would start at an odd
  // address, which a tensor handle could not tell from an XlaTensor: then it is a copy.
  absl::StatusOr<Tensor> Slice(int64_t begin, int64_t end) const;

  // Whether nothing else, pending transfers included, shares the storage: the condition for
  // reusing it in place.
  bool RefCountIsOne() const;

 private:
  friend class DeviceContext;
  explicit Tensor(Shape shape) : shape_(std::move(shape)) {}

  std::shared_ptr<const void> storage() const {
    if (on_device_) return xla_tensor_;
    return host_storage_;
  }

  Shape shape_;
  bool on_device_ = false;
  Bytes bytes_;
  std::shared_ptr<HostBuffer> host_storage_;
  std::shared_ptr<XlaTensor> xla_tensor_;
};

// Notes that the work before `event` touches the tensor, if it has device memory.
void RecordUse(const Tensor& tensor, const Event& event);

// A device tensor's root region, or a host tensor's own bytes. FailedPrecondition for a device
// tensor that has no memory yet.
absl::StatusOr<DeviceMemory> DeviceMemoryFromTensor(const Tensor& tensor);

}  // namespace xla_dev

#include "xla_dev/jit/tensor.h"

#include <algorithm>
#include <utility>

#include "xla_dev/base/status.h"
#include "xla_dev/shape/relayout.h"

namespace xla_dev {
namespace {

bool StartsAtOddAddress(ConstBytes bytes) {
  return reinterpret_cast<uintptr_t>(bytes.data()) % 2 == 1;
}

}  // namespace

Tensor::Tensor() : shape_(*Shape::Array(PrimitiveType::kF32, {0})) {}

absl::StatusOr<Tensor> Tensor::OnHost(PrimitiveType type, Dimensions dimensions) {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape shape, Shape::Array(type, dimensions));
  XLA_DEV_ASSIGN_OR_RETURN(HostBuffer storage, HostBuffer::Allocate(shape.byte_size()));
  return OnHost(type, std::move(dimensions), std::move(storage));
}

absl::StatusOr<Tensor> Tensor::OnHost(PrimitiveType type, Dimensions dimensions,
                                      HostBuffer storage) {
  XLA_DEV_ASSIGN_OR_RETURN(Shape shape, Shape::Array(type, std::move(dimensions)));
  if (storage.bytes().size() != shape.byte_size()) {
    return InvalidArgument("{} takes {} bytes, not {}", shape.ToString(), shape.byte_size(),
                           storage.bytes().size());
  }
  if (StartsAtOddAddress(storage.bytes())) {
    return InvalidArgument("a tensor's storage must start at an even address");
  }
  Tensor tensor(std::move(shape));
  tensor.bytes_ = storage.bytes();
  tensor.host_storage_ = std::make_shared<HostBuffer>(std::move(storage));
  return tensor;
}

absl::StatusOr<Tensor> Tensor::FromLiteral(const Literal& literal) {
  const Shape& shape = literal.shape();
  if (shape.is_tuple()) {
    return InvalidArgument("a tensor cannot hold the tuple {}", shape.ToString());
  }
  XLA_DEV_ASSIGN_OR_RETURN(Tensor tensor, OnHost(shape.element_type(), shape.dimensions()));
  RelayoutArray(shape, literal.bytes(), tensor.shape(), tensor.bytes());
  return tensor;
}

absl::StatusOr<Tensor> Tensor::OnDevice(PrimitiveType type, Dimensions dimensions,
                                        CachingAllocator& allocator) {
  XLA_DEV_ASSIGN_OR_RETURN(Shape shape, Shape::Array(type, std::move(dimensions)));
  Tensor tensor(std::move(shape));
  tensor.on_device_ = true;
  if (!tensor.empty()) tensor.xla_tensor_ = std::make_shared<XlaTensor>(allocator);
  return tensor;
}

absl::StatusOr<Literal> Tensor::AsLiteral(const Shape& shape) const {
  if (on_device_) return InvalidArgument("the tensor is on a device");
  return Literal::Borrow(shape, {&bytes_, 1}, host_storage_);
}

absl::StatusOr<Tensor> Tensor::Slice(int64_t begin, int64_t end) const {
  if (on_device_) return Unimplemented("only a host tensor can be sliced");
  Dimensions dimensions = shape_.dimensions();
  if (dimensions.empty() || begin < 0 || begin > end || end > dimensions[0]) {
    return InvalidArgument("{} has no rows {} to {}", shape_.ToString(), begin, end);
  }
  const size_t row = empty() ? 0 : bytes_.size() / dimensions[0];
  const Bytes rows = bytes_.subspan(begin * row, (end - begin) * row);
  dimensions[0] = end - begin;
  if (StartsAtOddAddress(rows)) {
    XLA_DEV_ASSIGN_OR_RETURN(Tensor copy, OnHost(shape_.element_type(), dimensions));
    std::ranges::copy(rows, copy.bytes().begin());
    return copy;
  }
  Tensor slice = *this;
  XLA_DEV_ASSIGN_OR_RETURN(slice.shape_, Shape::Array(shape_.element_type(), dimensions));
  slice.bytes_ = rows;
  return slice;
}

bool Tensor::RefCountIsOne() const {
  return host_storage_.use_count() + xla_tensor_.use_count() <= 1;
}

void RecordUse(const Tensor& tensor, const Event& event) {
  const ScopedShapedBuffer* const buffer = tensor.shaped_buffer();
  if (buffer != nullptr) buffer->RecordUse(event);
}

absl::StatusOr<DeviceMemory> DeviceMemoryFromTensor(const Tensor& tensor) {
  if (tensor.xla_tensor() == nullptr) {
    return DeviceMemory{reinterpret_cast<uint64_t>(tensor.bytes().data()), tensor.bytes().size()};
  }
  const ScopedShapedBuffer* const buffer = tensor.shaped_buffer();
  if (buffer == nullptr) return FailedPrecondition("the device tensor has not been given a value");
  return buffer->root();
}

}  // namespace xla_dev

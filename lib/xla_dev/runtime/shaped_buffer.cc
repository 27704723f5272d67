#include "xla_dev/runtime/shaped_buffer.h"

#include <algorithm>
#include <utility>

#include <absl/container/flat_hash_set.h>

#include "xla_dev/base/status.h"

namespace xla_dev {

ShapedBuffer::ShapedBuffer(Shape host_shape, Shape device_shape, int ordinal)
    : host_shape_(std::move(host_shape)),
      device_shape_(std::move(device_shape)),
      ordinal_(ordinal),
      regions_(device_shape_.node_count()) {}

absl::StatusOr<DeviceMemory> ShapedBuffer::region(const ShapeIndex& index) const {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape::Node node, device_shape_.Find(index));
  return regions_[node.number];
}

ScopedShapedBuffer::ScopedShapedBuffer(ShapedBuffer buffer, CachingAllocator& allocator)
    : ShapedBuffer(std::move(buffer)), allocator_(&allocator) {}

ScopedShapedBuffer::ScopedShapedBuffer(ScopedShapedBuffer&& other) noexcept
    : ShapedBuffer(static_cast<ShapedBuffer&&>(other)), allocator_(other.allocator_) {
  std::ranges::fill(other.regions(), DeviceMemory());
}

ScopedShapedBuffer& ScopedShapedBuffer::operator=(ScopedShapedBuffer&& other) noexcept {
  ShapedBuffer incoming = other.release();
  Free();
  ShapedBuffer::operator=(std::move(incoming));
  allocator_ = other.allocator_;
  return *this;
}

ScopedShapedBuffer::~ScopedShapedBuffer() { Free(); }

void ScopedShapedBuffer::Free() {
  const std::span<DeviceMemory> owned = regions();
  std::ranges::sort(owned, {}, &DeviceMemory::address);
  uint64_t previous = 0;
  for (const DeviceMemory region : owned) {
    if (region.address != previous) allocator_->Deallocate(region).IgnoreError();
    previous = region.address;
  }
}

void ScopedShapedBuffer::RecordUse(const Event& event) const {
  for (const DeviceMemory region : regions()) allocator_->RecordUse(region, event);
}

absl::Status ScopedShapedBuffer::WaitForLastUses(Stream& stream) const {
  for (const DeviceMemory region : regions()) {
    for (const Event& use : allocator_->LastUses(region))
      XLA_DEV_RETURN_IF_ERROR(stream.OrderAfter(use));
  }
  return absl::OkStatus();
}

ShapedBuffer ScopedShapedBuffer::release() {
  ShapedBuffer released = *static_cast<ShapedBuffer*>(this);
  std::ranges::fill(regions(), DeviceMemory());
  return released;
}

absl::StatusOr<ScopedShapedBuffer> ScopedShapedBuffer::TakeSubTree(const ShapeIndex& index) {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape::Node on_host, host_shape().Find(index));
  XLA_DEV_ASSIGN_OR_RETURN(const Shape::Node on_device, device_shape().Find(index));
  ShapedBuffer taken(*on_host.shape, *on_device.shape, ordinal());
  std::ranges::copy(regions().subspan(on_device.number, taken.regions().size()),
                    taken.regions().begin());

  // A region may also stand outside the subtree, and must not end up with two owners.
  absl::flat_hash_set<uint64_t> moved;
  for (const DeviceMemory region : taken.regions()) moved.insert(region.address);
  std::ranges::replace_if(
      regions(), [&](DeviceMemory region) { return moved.contains(region.address); },
      DeviceMemory());
  return ScopedShapedBuffer(std::move(taken), *allocator_);
}

}  // namespace xla_dev

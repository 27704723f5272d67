#pragma once

#include <span>

#include <absl/container/inlined_vector.h>
#include <absl/status/statusor.h>

#include "xla_dev/runtime/caching_allocator.h"
#include "xla_dev/shape/shape.h"
#include "xla_dev/stream_executor/device_memory.h"

namespace xla_dev {

// A value on a device: one region for each node of its device shape, by node number. A tuple's
// region is a table of its elements' addresses. It owns none of them.
class ShapedBuffer {
 public:
  // Every region starts null.
  ShapedBuffer(Shape host_shape, Shape device_shape, int ordinal);

  const Shape& host_shape() const { return host_shape_; }
  const Shape& device_shape() const { return device_shape_; }
  int ordinal() const { return ordinal_; }

  DeviceMemory root() const { return regions_.empty() ? DeviceMemory() : regions_.front(); }
  std::span<const DeviceMemory> regions() const { return regions_; }
  std::span<DeviceMemory> regions() { return regions_; }
  absl::StatusOr<DeviceMemory> region(const ShapeIndex& index) const;

 private:
  Shape host_shape_;
  Shape device_shape_;
  int ordinal_;
  absl::InlinedVector<DeviceMemory, 1> regions_;
};

// A ShapedBuffer that frees its regions, each distinct address once. Move-only.
class ScopedShapedBuffer : public ShapedBuffer {
 public:
  // The regions must be null or come from `allocator`, which must outlive this.
  ScopedShapedBuffer(ShapedBuffer buffer, CachingAllocator& allocator);
  ScopedShapedBuffer(ScopedShapedBuffer&& other) noexcept;
  ScopedShapedBuffer& operator=(ScopedShapedBuffer&& other) noexcept;
  ~ScopedShapedBuffer();

  CachingAllocator& allocator() const { return *allocator_; }

  // Keeps the regions from being reused until the work before `event` has finished.
  void RecordUse(const Event& event) const;

  // Has `stream` wait for every recorded use, so that it may overwrite the regions.
  absl::Status WaitForLastUses(Stream& stream) const;

  // Gives up the regions, which the caller must now free.
  [[nodiscard]] ShapedBuffer release();

  // Moves the subtree at `index` out, leaving nulls wherever its regions stood.
  absl::StatusOr<ScopedShapedBuffer> TakeSubTree(const ShapeIndex& index);

 private:
  void Free();

  CachingAllocator* allocator_;
};

}  // namespace xla_dev

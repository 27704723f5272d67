#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <utility>

#include <absl/status/statusor.h>

namespace xla_dev {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

// Views suitably aligned bytes as elements.
template <typename T, typename Byte>
std::span<T> ViewAs(std::span<Byte> bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

// Uninitialised host memory that frees itself. Move-only.
class HostBuffer {
 public:
  using Deleter = std::function<void(std::byte*)>;

  // Pageable memory, aligned to a cache line at least.
  static absl::StatusOr<HostBuffer> Allocate(size_t size);

  HostBuffer() = default;
  HostBuffer(Bytes bytes, Deleter deleter)
      : data_(bytes.data(), std::move(deleter)), size_(bytes.size()) {}

  Bytes bytes() const { return {data_.get(), data_ ? size_ : 0}; }

 private:
  std::unique_ptr<std::byte, Deleter> data_;
  size_t size_ = 0;
};

// The allocation behind HostBuffer::Allocate, for owners that keep a bare address. Null when
// memory has run out.
void* AllocatePageable(size_t size);
void FreePageable(void* address);

}  // namespace xla_dev

#pragma once

#include <cstddef>
#include <cstdint>

namespace xla_dev {

// A region of a device's memory. It owns nothing, and the host must not read through it.
struct DeviceMemory {
  uint64_t address = 0;
  size_t size = 0;

  bool is_null() const { return address == 0; }

  // Clamped to the region, so that a copy which would overrun it is refused.
  DeviceMemory Slice(size_t offset, size_t length) const {
    if (offset > size) return {};
    return {address + offset, length < size - offset ? length : size - offset};
  }

  bool operator==(const DeviceMemory&) const = default;
};

}  // namespace xla_dev

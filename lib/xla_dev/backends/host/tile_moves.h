#pragma once

#include <cstddef>
#include <cstdint>

namespace xla_dev::host {

// A rectangle of elements in memory. Strides are in elements.
struct Patch {
  std::byte* data;
  int64_t row_stride;
  int64_t column_stride;
};

struct Extent {
  int64_t rows;
  int64_t columns;
};

// Copies elements of `width` bytes. A stride of 0 in `from` repeats them.
void MoveTile(Patch from, Patch to, Extent extent, int width);

}  // namespace xla_dev::host

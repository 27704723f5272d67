// Highway compiles this file once for each instruction set. The loops are plain C++.
#include <cstring>

#include "xla_dev/backends/host/tile_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "xla_dev/backends/host/tile_moves.cc"
#include <hwy/foreach_target.h>
// Only now may the rest of Highway be included.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace xla_dev::host::HWY_NAMESPACE {
namespace {

template <typename T>
void Move(Patch from, Patch to, Extent extent) {
  constexpr int64_t kShortRow = 16;
  for (int64_t row = 0; row < extent.rows; ++row) {
    const T* const source = reinterpret_cast<const T*>(from.data) + row * from.row_stride;
    T* const target = reinterpret_cast<T*>(to.data) + row * to.row_stride;
    if (to.column_stride == 1 && from.column_stride == 0) {
      const T value = *source;
      for (int64_t i = 0; i < extent.columns; ++i) target[i] = value;
    } else if (to.column_stride == 1 && from.column_stride == 1 && extent.columns > kShortRow) {
      std::memcpy(target, source, extent.columns * sizeof(T));
    } else {
      for (int64_t i = 0; i < extent.columns; ++i) {
        target[i * to.column_stride] = source[i * from.column_stride];
      }
    }
  }
}

}  // namespace

void MoveAnyWidth(Patch from, Patch to, Extent extent, int width) {
  switch (width) {
    case 1:
      return Move<uint8_t>(from, to, extent);
    case 2:
      return Move<uint16_t>(from, to, extent);
    case 4:
      return Move<uint32_t>(from, to, extent);
    default:
      return Move<uint64_t>(from, to, extent);
  }
}

}  // namespace xla_dev::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace xla_dev::host {

HWY_EXPORT(MoveAnyWidth);

void MoveTile(Patch from, Patch to, Extent extent, int width) {
  HWY_DYNAMIC_DISPATCH(MoveAnyWidth)(from, to, extent, width);
}

}  // namespace xla_dev::host
#endif

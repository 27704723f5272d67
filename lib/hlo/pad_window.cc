#include "hlo/pad_window.h"

#include <algorithm>

namespace xla_dev::hlo {

PadWindow WindowOf(const HloInstruction& pad) {
  const size_t rank = pad.shape.rank();
  PadWindow window{Dimensions(rank), Dimensions(rank), RowMajorPositions(pad.shape.dimensions())};
  for (size_t axis = 0; axis < rank; ++axis) {
    const auto [low, high, interior] = pad.attributes().padding[axis];
    const int64_t step = interior + 1;
    const auto cut = [&](int64_t edge) { return (std::max<int64_t>(-edge, 0) + step - 1) / step; };
    const int64_t size = pad.operand_shape(0).dimensions()[axis] - cut(low) - cut(high);
    if (size <= 0) continue;
    window.starts[axis] = cut(low);
    window.sizes[axis] = size;
    window.positions.offset += (low + cut(low) * step) * window.positions.strides[axis];
    if (size > 1) window.positions.strides[axis] *= step;
  }
  return window;
}

}  // namespace xla_dev::hlo

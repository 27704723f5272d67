#include "xla_dev/hlo/pad_window.h"

#include <algorithm>

#include "xla_dev/base/units.h"

namespace xla_dev::hlo {

Padded ApplyPadding(const Dimensions& sizes, const std::vector<Padding>& padding) {
  Padded padded{sizes, Dimensions(sizes.size()), Dimensions(sizes.size())};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const auto [low, high, interior] = padding[axis];
    padded.sizes[axis] += low + std::max<int64_t>(sizes[axis] - 1, 0) * interior + high;
  }
  Affine& positions = padded.kept_positions = RowMajorPositions(padded.sizes);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const auto [low, high, interior] = padding[axis];
    const int64_t step = interior + 1;
    const auto cut = [&](int64_t edge) {
      return DivideRoundingUp(std::max<int64_t>(-edge, 0), step);
    };
    const int64_t kept = sizes[axis] - cut(low) - cut(high);
    if (kept <= 0) continue;
    padded.kept_starts[axis] = cut(low);
    padded.kept_sizes[axis] = kept;
    positions.offset += (low + cut(low) * step) * positions.strides[axis];
    if (kept > 1) positions.strides[axis] *= step;
  }
  return padded;
}

Windows WindowsOf(const HloInstruction& reduce_window, const Dimensions& padded_sizes) {
  const Shape& result = reduce_window.shape;
  const Dimensions& counts = (result.is_array() ? result : result.elements()[0]).dimensions();
  const Dimensions strides = RowMajorPositions(padded_sizes).strides;
  Windows windows;
  for (size_t axis = 0; axis < counts.size(); ++axis) {
    const auto [size, stride, dilation] = reduce_window.attributes().window[axis];
    windows.reduced.push_back(std::ssize(windows.sizes) + 1);
    for (const auto& [count, step] : {std::pair(counts[axis], stride), {size, dilation}}) {
      windows.sizes.push_back(count);
      windows.positions.strides.push_back(count > 1 && counts[axis] > 0 ? step * strides[axis] : 0);
    }
  }
  return windows;
}

}  // namespace xla_dev::hlo

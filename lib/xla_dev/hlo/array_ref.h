#pragma once

#include <cstddef>

#include "xla_dev/shape/affine.h"
#include "xla_dev/shape/element.h"

namespace xla_dev::hlo {

// An array as the evaluator sees it: row-major, whatever layout its shape names.
struct ArrayRef {
  const Shape* shape;
  std::byte* data;

  PrimitiveType type() const { return shape->element_type(); }
  const Dimensions& sizes() const { return shape->dimensions(); }
  int64_t count() const { return shape->element_count(); }
  Affine positions() const { return RowMajorPositions(sizes()); }

  Bits Get(int64_t position) const { return LoadElement(data, ByteWidth(type()), position); }
  void Set(int64_t position, Bits bits) const {
    StoreElement(data, ByteWidth(type()), position, bits);
  }
};

// The positions along some axes only.
inline Affine Along(const Affine& positions, const Dimensions& axes) {
  return {positions.offset, Pick(positions.strides, axes)};
}

// Calls `visit` with the values of `a` and `b` at each index within `sizes`, in row-major order.
template <typename Visit>
void ForEachIndex(const Dimensions& sizes, const Affine& a, const Affine& b, const Visit& visit) {
  Dimensions index(sizes.size());
  int64_t at_a = a.offset;
  int64_t at_b = b.offset;
  for (int64_t left = Product(sizes); left > 0; --left) {
    visit(at_a, at_b);
    for (size_t axis = sizes.size(); axis-- > 0;) {
      const bool carries = ++index[axis] == sizes[axis];
      const int64_t steps = carries ? 1 - sizes[axis] : 1;
      at_a += steps * a.strides[axis];
      at_b += steps * b.strides[axis];
      if (!carries) break;
      index[axis] = 0;
    }
  }
}

}  // namespace xla_dev::hlo

#pragma once

#include "xla_dev/base/host_buffer.h"
#include "xla_dev/shape/shape.h"

namespace xla_dev {

// Whether two compatible arrays put every element at the same offset. Layouts that differ only in
// dimensions of size one do.
bool SameElementOrder(const Shape& a, const Shape& b);

// Copies an array into the layout of `to_shape`. The shapes must be compatible arrays, and the
// bytes must be of their size and not overlap.
void RelayoutArray(const Shape& from_shape, ConstBytes from, const Shape& to_shape, Bytes to);

}  // namespace xla_dev

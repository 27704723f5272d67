#include "xla_dev/shape/affine.h"

#include <algorithm>

namespace xla_dev {

Affine RowMajorPositions(const Dimensions& dimensions) {
  Affine positions{0, Dimensions(dimensions.size(), 1)};
  for (size_t axis = dimensions.size(); axis > 1; --axis) {
    positions.strides[axis - 2] = positions.strides[axis - 1] * dimensions[axis - 1];
  }
  return positions;
}

Affine Positions(const Shape& array) {
  Affine positions{0, Dimensions(array.rank())};
  int64_t stride = 1;
  for (const int64_t axis : array.layout().minor_to_major()) {
    positions.strides[axis] = stride;
    stride *= array.dimensions()[axis];
  }
  return positions;
}

int64_t Product(const Dimensions& dimensions) {
  int64_t product = 1;
  for (const int64_t size : dimensions) product *= size;
  return product;
}

Dimensions Pick(const Dimensions& values, const Dimensions& indices) {
  Dimensions picked;
  for (const int64_t index : indices) picked.push_back(values[index]);
  return picked;
}

Dimensions OtherAxes(size_t rank, const Dimensions& indices) {
  Dimensions others;
  for (int64_t axis = 0; axis < static_cast<int64_t>(rank); ++axis) {
    if (std::ranges::count(indices, axis) == 0) others.push_back(axis);
  }
  return others;
}

Dimensions Concat(Dimensions first, const Dimensions& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Dimensions MajorToMinor(const Shape& array) {
  const Dimensions& minor_to_major = array.layout().minor_to_major();
  return {minor_to_major.rbegin(), minor_to_major.rend()};
}

}  // namespace xla_dev

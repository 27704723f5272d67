#pragma once

#include <cstdint>

#include "xla_dev/shape/shape.h"

namespace xla_dev {

// Takes an index to `offset + index · strides`: where an element lies, or one coordinate of another
// index. Broadcasts, transposes, slices and reversals all come down to this.
struct Affine {
  int64_t offset = 0;
  Dimensions strides;

  bool operator==(const Affine&) const = default;

  template <typename Hasher>
  friend Hasher AbslHashValue(Hasher hasher, const Affine& affine) {
    return Hasher::combine(std::move(hasher), affine.offset, affine.strides);
  }
};

// The positions of an array's elements.
Affine RowMajorPositions(const Dimensions& dimensions);
Affine Positions(const Shape& array);

int64_t Product(const Dimensions& dimensions);

// The entries of `values` at `indices`.
Dimensions Pick(const Dimensions& values, const Dimensions& indices);

// The numbers below `rank` that are not in `indices`, ascending.
Dimensions OtherAxes(size_t rank, const Dimensions& indices);

Dimensions Concat(Dimensions first, const Dimensions& second);

// An array's axes from the slowest in memory to the fastest.
Dimensions MajorToMinor(const Shape& array);

}  // namespace xla_dev

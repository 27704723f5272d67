#pragma once

#include <cstdint>
#include <string>

#include "xla_dev/base/host_buffer.h"
#include "xla_dev/shape/primitive_type.h"

namespace xla_dev {

// How far an array is from what it should be.
struct Deviation {
  int64_t count = 0;  // Of the elements that are not close.
  double worst = 0;   // Their largest difference. Infinite where only one side is finite.
  std::string first;  // "element 7 is 0.5, not 0.25".
};

// How the matrix products of f32 were rounded.
enum class Products : uint8_t { kExact, kTf32 };

// The relative error that rounding in another order explains. TF32 has the precision of f16.
double Tolerance(PrimitiveType type, Products products = Products::kExact);

// Integers and infinities must be equal, and NaN must meet NaN. Other floats may differ by
// `tolerance` times the sum of the expected magnitude and the root mean square of `expected`.
Deviation FindDeviation(PrimitiveType type, ConstBytes expected, ConstBytes actual,
                        double tolerance);

}  // namespace xla_dev

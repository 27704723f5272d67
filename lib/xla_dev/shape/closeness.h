#pragma once

#include <cstdint>
#include <string>

#include "xla_dev/base/host_buffer.h"
#include "xla_dev/shape/literal.h"

namespace xla_dev {

// How far an array is from what it should be.
struct Deviation {
  int64_t count = 0;  // Of the elements that are not close.
  double worst = 0;   // Their largest difference. Infinite where only one side is finite.
  std::string first;  // "element 7 is 0.5, not 0.25".
};

// How the matrix products of f32, or other values on the way to a result, were rounded.
enum class Products : uint8_t {
  kExact,
  kRewritten,  // In full precision, but by a compiler that rewrites formulas, as XLA does.
  kTf32,
  kBf16
};

// The relative error that rounding in another order explains. TF32 has the precision of f16.
double Tolerance(PrimitiveType type, Products products = Products::kExact);

// Integers and infinities must be equal, and NaN must meet NaN. Other floats may differ by
// `tolerance` times the sum of the expected magnitude and the array's scale.
class Closeness {
 public:
  Closeness(PrimitiveType type, ConstBytes expected, double tolerance);

  // The size of an ordinary element. Large ones, such as a mask of -1e9, do not raise it.
  double scale() const { return scale_; }
  bool IsClose(int64_t element, ConstBytes actual) const;

 private:
  const PrimitiveType type_;
  const ConstBytes expected_;
  const double tolerance_;
  const double scale_;
};

Deviation FindDeviation(PrimitiveType type, ConstBytes expected, ConstBytes actual,
                        double tolerance);

// Of their bytes. It is the same in every process, which absl::Hash is not.
int64_t Fingerprint(std::span<const Literal> arrays);

// Of all their elements.
double ShareNotFinite(std::span<const Literal> arrays);

}  // namespace xla_dev

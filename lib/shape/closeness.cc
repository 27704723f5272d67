#include "shape/closeness.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "shape/element.h"

namespace xla_dev {

double Tolerance(PrimitiveType type) {
  switch (type) {
    case PrimitiveType::kF64:
      return 1e-13;
    case PrimitiveType::kF32:
      return 1e-5;
    case PrimitiveType::kF16:
      return 2e-3;
    case PrimitiveType::kBF16:
      return 1.6e-2;
    default:
      return 0;
  }
}

Deviation FindDeviation(PrimitiveType type, ConstBytes expected, ConstBytes actual,
                        double tolerance, double scale) {
  Deviation deviation;
  if (expected.empty() || std::memcmp(expected.data(), actual.data(), expected.size()) == 0) {
    return deviation;
  }
  const int width = ByteWidth(type);
  for (int64_t i = 0; i < std::ssize(expected) / width; ++i) {
    const Bits want_bits = LoadElement(expected.data(), width, i);
    const Bits got_bits = LoadElement(actual.data(), width, i);
    if (want_bits == got_bits) continue;
    const double want = ToDouble(type, want_bits);
    const double got = ToDouble(type, got_bits);
    const bool finite = std::isfinite(want) && std::isfinite(got);
    const double difference = finite ? std::abs(got - want) : HUGE_VAL;
    if (std::isnan(want) && std::isnan(got)) continue;
    if (IsFloat(type) && finite && difference <= tolerance * (scale + std::abs(want))) continue;
    if (deviation.count++ == 0) {
      deviation.first = fmt::format("element {} is {}, not {}", i, FormatElement(type, got_bits),
                                    FormatElement(type, want_bits));
    }
    deviation.worst = std::max(deviation.worst, difference);
  }
  return deviation;
}

}  // namespace xla_dev

#pragma once

#include <cstdint>

namespace xla_dev {

// For `a` that is not negative.
constexpr int64_t DivideRoundingUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace xla_dev

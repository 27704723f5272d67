#pragma once

#include <vector>

#include "hlo/module.h"
#include "shape/affine.h"

namespace xla_dev::hlo {

// The part of a pad's operand that negative padding leaves, and where it goes in the result.
struct PadWindow {
  Dimensions starts;
  Dimensions sizes;
  Affine positions;  // Row-major.
};

PadWindow WindowOf(const HloInstruction& pad);

}  // namespace xla_dev::hlo

#pragma once

#include <array>

#include "xla_dev/hlo/module.h"
#include "xla_dev/shape/element.h"

namespace xla_dev::hlo {

// One element of an elementwise instruction. Floats are computed as doubles and rounded once. This
// shares no arithmetic with the compilers, whose reference it is.
Bits EvaluateElement(const HloInstruction& instruction, const std::array<Bits, 3>& operands);

Bits ConvertElement(PrimitiveType from, PrimitiveType to, Bits bits);

}  // namespace xla_dev::hlo

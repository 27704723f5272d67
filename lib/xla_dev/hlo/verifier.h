#pragma once

#include <absl/status/status.h>

#include "xla_dev/hlo/module.h"

namespace xla_dev::hlo {

// Whether the operands and attributes suit the opcode and give the instruction's shape. The
// evaluator and the compilers check none of this again.
absl::Status Verify(const HloInstruction& instruction);

}  // namespace xla_dev::hlo

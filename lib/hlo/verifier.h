#pragma once

#include <string>

#include <absl/status/status.h>

#include "hlo/module.h"

namespace xla_dev::hlo {

// Whether the operands and attributes suit the opcode and give the instruction's shape. The
// evaluator and the compilers check none of this again.
absl::Status Verify(const HloInstruction& instruction);

// A shape for a message: without layouts, and cut short if it is a huge tuple.
std::string Brief(const Shape& shape);

}  // namespace xla_dev::hlo

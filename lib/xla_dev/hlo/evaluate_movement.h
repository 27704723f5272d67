#pragma once

#include <span>

#include "xla_dev/hlo/array_ref.h"
#include "xla_dev/hlo/module.h"

namespace xla_dev::hlo {

// For the opcodes that only move elements: broadcast, concatenate, gather, pad and their like.
void EvaluateMovement(const HloInstruction& instruction, std::span<const ArrayRef> operands,
                      ArrayRef result);

void EvaluatePad(const std::vector<Padding>& padding, ArrayRef operand, ArrayRef filler,
                 ArrayRef result);

}  // namespace xla_dev::hlo

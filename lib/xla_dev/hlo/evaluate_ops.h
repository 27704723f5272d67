#pragma once

#include <array>
#include <span>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "xla_dev/hlo/array_ref.h"
#include "xla_dev/hlo/module.h"
#include "xla_dev/hlo/pad_window.h"
#include "xla_dev/shape/element.h"

// The evaluator's operations, each kind of which has an evaluate_*.cc.
namespace xla_dev::hlo {

// One element of an elementwise instruction. Floats are computed as doubles and rounded once. This
// shares no arithmetic with the compilers, whose reference it is.
Bits EvaluateElement(const HloInstruction& instruction, const std::array<Bits, 3>& operands);

Bits ConvertElement(PrimitiveType from, PrimitiveType to, Bits bits);

// For the opcodes that only move elements: broadcast, concatenate, gather, pad and their like.
void EvaluateMovement(const HloInstruction& instruction, std::span<const ArrayRef> operands,
                      ArrayRef result);

void EvaluatePad(const std::vector<Padding>& padding, ArrayRef operand, ArrayRef filler,
                 ArrayRef result);

// Sums floats as doubles, and rounds once. Stops at the first error of `may_go_on`.
absl::Status EvaluateDot(const DotDimensions& axes, ArrayRef lhs, ArrayRef rhs, ArrayRef result,
                         absl::FunctionRef<absl::Status()> may_go_on);

// What that needs beside its operands and result.
int64_t DotScratchBytes(ArrayRef lhs, ArrayRef rhs);

// Calls the reducer on `scalars`, the totals and then the next elements, and updates the totals.
using CallReducer = absl::FunctionRef<absl::Status(std::span<Bits> scalars)>;

// Folds each window from its first element to its last. `operands` are the arrays and then their
// start values. Stops at the first error of `call` or `may_go_on`.
absl::Status EvaluateReduce(const Windows& windows, const HloComputation& reducer,
                            std::span<const ArrayRef> operands, std::span<const ArrayRef> results,
                            CallReducer call, absl::FunctionRef<absl::Status()> may_go_on);

}  // namespace xla_dev::hlo

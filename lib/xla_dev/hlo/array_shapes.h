#pragma once

#include <string_view>

#include <absl/status/statusor.h>

#include "xla_dev/hlo/module.h"

// The verifier's rules for the opcodes that make one array from others.
namespace xla_dev::hlo {

// What an operand cannot tell, such as a reshape's dimensions, comes from the written shape.
absl::StatusOr<Shape> InferArrayShape(const HloInstruction& instruction);

// Along each axis, for a reduce-window.
absl::StatusOr<Dimensions> CountWindows(const Shape& operand, const HloAttributes& attributes);

absl::Status CheckOperand(const HloInstruction& instruction, size_t index, PrimitiveType type,
                          const Dimensions& sizes);

// Whether `axes` are distinct dimensions of an array of `rank`.
absl::Status CheckAxes(std::string_view what, const Dimensions& axes, size_t rank);

}  // namespace xla_dev::hlo

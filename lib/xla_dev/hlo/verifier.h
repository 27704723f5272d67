#pragma once

#include <string_view>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "xla_dev/hlo/module.h"
#include "xla_dev/shape/shape.h"

namespace xla_dev::hlo {

// Whether the operands and attributes suit the opcode and give the instruction's shape. The
// evaluator and the compilers check none of this again.
absl::Status Verify(const HloInstruction& instruction);

// The verifier's rules for the opcodes that make one array from others.

// What an operand cannot tell, such as a reshape's dimensions, comes from the written shape.
absl::StatusOr<Shape> InferArrayShape(const HloInstruction& instruction);

// Along each axis, for a reduce-window.
absl::StatusOr<Dimensions> CountWindows(const Shape& operand, const HloAttributes& attributes);

absl::Status CheckOperand(const HloInstruction& instruction, size_t index, PrimitiveType type,
                          const Dimensions& sizes);

// Whether `axes` are distinct dimensions of an array of `rank`.
absl::Status CheckAxes(std::string_view what, const Dimensions& axes, size_t rank);

// A TPU's layouts store an array in tiles, as in f32[8,256]{1,0:T(8,128)}. The runtime stores none,
// which changes no value except through a bitcast.

struct TiledShape {
  const Shape& shape;
  std::string_view text;  // As it was written.
};

// Whether a bitcast is sure to give the same values with the tiles as without them.
bool BitcastIgnoresTiles(TiledShape from, TiledShape to);

}  // namespace xla_dev::hlo

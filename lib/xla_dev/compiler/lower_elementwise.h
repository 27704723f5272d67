#pragma once

#include <vector>

#include "xla_dev/compiler/graph.h"
#include "xla_dev/hlo/module.h"

namespace xla_dev::compiler {

// f16 and bf16 are computed as f32, and rounded after each instruction.
View LowerElementwise(Graph& graph, const HloInstruction& instruction, std::vector<View> operands);

View Convert(Graph& graph, const View& view, PrimitiveType from, PrimitiveType to);

// The type that arithmetic on `type` is done in.
PrimitiveType ArithmeticType(PrimitiveType type);

// For an opcode that is a single op.
ScalarOp ScalarOpFor(HloOpcode opcode, PrimitiveType type);

}  // namespace xla_dev::compiler

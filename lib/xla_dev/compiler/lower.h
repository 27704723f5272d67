#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "xla_dev/compiler/compile_options.h"
#include "xla_dev/compiler/graph.h"
#include "xla_dev/hlo/module.h"

namespace xla_dev::compiler {

// Unimplemented, naming all that the module needs and the compilers lack.
absl::Status CheckCompilable(const HloModule& module);

// With every call and fusion inlined, and every tuple taken apart. The module must be compilable,
// and the options must suit it.
absl::StatusOr<Graph> Lower(const HloModule& module, const CompileOptions& options);

// f16 and bf16 are computed as f32, and rounded after each instruction.
View LowerElementwise(Graph& graph, const HloInstruction& instruction, std::vector<View> operands);

View Convert(Graph& graph, const View& view, PrimitiveType from, PrimitiveType to);

// The type that arithmetic on `type` is done in.
PrimitiveType ArithmeticType(PrimitiveType type);

// For an opcode that is a single op.
ScalarOp ScalarOpFor(HloOpcode opcode, PrimitiveType type);

// Back ends only multiply batches of float matrices. A product with a vector, or of integers,
// becomes a multiplication and a reduction, which fuse with their neighbours.
View LowerDot(Graph& graph, const HloInstruction& dot, const View& lhs, const View& rhs);

using Views = std::vector<View>;

struct Reducer {
  // Combines earlier elements with later ones, for whole arrays at once.
  std::function<Views(const Views& earlier, const Views& later)> combine;
  // If that is one op, whose operands may come in any order.
  std::optional<ScalarOp> op;
};

Reducer SimpleReducer(Graph& graph, ScalarOp op);

// Reduces by a tree, and takes each start value in once.
//
// Back ends only reduce short rows with a single op. Any other reduction becomes elementwise steps
// that each combine a few slices: those keep the elements' order, as an argmax needs, and read
// memory in its own order whichever axis is reduced.
Views LowerReduce(Graph& graph, Views arrays, const Views& starts, const Dimensions& axes,
                  const Reducer& reducer);

}  // namespace xla_dev::compiler

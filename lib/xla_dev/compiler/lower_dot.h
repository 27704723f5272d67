#pragma once

#include "xla_dev/compiler/graph.h"
#include "xla_dev/hlo/module.h"

namespace xla_dev::compiler {

// Back ends only multiply batches of float matrices. A product with a vector, or of integers,
// becomes a multiplication and a reduction, which fuse with their neighbours.
View LowerDot(Graph& graph, const HloInstruction& dot, const View& lhs, const View& rhs);

}  // namespace xla_dev::compiler

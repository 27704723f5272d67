#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "xla_dev/compiler/graph.h"

namespace xla_dev::compiler {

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

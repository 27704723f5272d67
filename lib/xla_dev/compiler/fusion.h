#pragma once

#include <optional>
#include <vector>

#include "xla_dev/compiler/graph.h"

namespace xla_dev::compiler {

// Nodes that run as one step. Every IndexMap and Affine here takes an index within `space`.
struct Fusion {
  struct Member {
    NodeId node;
    IndexMap index;
  };
  struct Output {
    View value;
    NodeId target;
    Affine positions;
  };

  // The last axis is spare: of size 1, unless a reduction needs a row that the outputs lack.
  Dimensions space;
  std::optional<size_t> reduced_axis;
  std::vector<Member> members;  // Users before their operands.
  std::vector<Output> outputs;
  std::optional<NodeId> dot;  // If so, that is all.
};

// In the order they run. A node is computed inside the loops that use it, unless that would compute
// some of it twice; then it is stored. Takes linear time.
std::vector<Fusion> Fuse(const Graph& graph);

// The index that a member's operands are viewed by.
IndexMap OperandIndex(const Graph& graph, const Fusion& fusion, const Fusion::Member& member);

}  // namespace xla_dev::compiler

#pragma once

#include <unordered_map>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>

#include "xla_dev/compiler/scalar_op.h"
#include "xla_dev/compiler/view.h"
#include "xla_dev/shape/literal.h"

namespace xla_dev::compiler {

// A row that is longer is reduced in parts, so that one fits a cache, or a block's registers.
inline constexpr int64_t kLongestRow = 4096;

struct Node {
  enum class Kind : uint8_t {
    kParameter,  // `number` says which.
    kConstant,   // Likewise.
    kImmediate,  // A scalar, whose bits are `number`.
    kIota,       // Each element is its own position.
    kCompute,    // `op` of the operands, element by element.
    kReduceRow,  // `op` along the last axis of the operand.
    kDot,        // [batch, m, k] by [batch, k, n]; `number` is the operands' PrimitiveType.
    kAssemble,   // Each operand in turn, written to its `placements`.
  };

  Kind kind;
  PrimitiveType type;  // A storage type.
  Dimensions sizes;
  ScalarOp op = ScalarOp::kBitCast;
  uint64_t number = 0;
  bool allows_tf32 = false;
  std::vector<View> operands;
  std::vector<Affine> placements;

  // Only these have an index of their own, and can run inside the loop that uses them.
  bool fusible() const { return kind == Kind::kCompute || kind == Kind::kReduceRow; }
  bool operator==(const Node&) const = default;

  template <typename Hasher>
  friend Hasher AbslHashValue(Hasher hasher, const Node& node) {
    return Hasher::combine(std::move(hasher), node.kind, node.type, node.sizes, node.op,
                           node.number, node.allows_tf32, node.operands, node.placements);
  }
};

// A program in the few operations that back ends have. Building it simplifies: equal nodes are one,
// empty arrays have none, and nothing is computed along an axis where it would only repeat.
class Graph {
 public:
  Graph() = default;
  Graph(Graph&&) = default;

  const Node& node(NodeId id) const { return *nodes_[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }  // Operands come first.
  PrimitiveType type(const View& view) const { return node(view.node).type; }
  const Literal& constant(const Node& node) const { return constants_[node.number]; }
  // Which result each of these nodes is stored as.
  const absl::flat_hash_map<NodeId, size_t>& results() const { return results_; }

  View Parameter(size_t number, const Shape& stored);
  View Constant(const Literal& array);
  View Splat(PrimitiveType type, Bits bits, const Dimensions& sizes = {});
  View Iota(const Dimensions& sizes, int64_t axis);

  // Scalar operands are broadcast to the others' sizes.
  View Compute(ScalarOp op, PrimitiveType type, std::vector<View> operands);
  View ReduceRow(ScalarOp op, const View& operand);
  View Dot(const View& lhs, const View& rhs, PrimitiveType operand_type, PrimitiveType type,
           bool allows_tf32);
  View Assemble(const Dimensions& sizes, const std::vector<View>& parts,
                const std::vector<Affine>& placements);
  View Reshape(const View& view, const Dimensions& sizes);

  // The same array, read from memory and not computed again by whatever uses it.
  View Stored(const View& view);
  // The same array, stored contiguously in row-major order.
  View Dense(const View& view);

  // Makes the view's elements, in row-major order, the program's result `number`.
  void SetResult(size_t number, const View& view);

 private:
  NodeId Add(Node node);
  View Flat(const View& view) const;
  View WholeOf(Node node);
  bool IsDense(const View& view) const;
  View Copy(const View& view);

  std::unordered_map<Node, NodeId, absl::Hash<Node>> ids_;
  std::vector<const Node*> nodes_;
  std::vector<Literal> constants_;
  absl::flat_hash_map<std::pair<const std::byte*, size_t>, size_t> constant_numbers_;
  absl::flat_hash_map<NodeId, size_t> results_;
};

}  // namespace xla_dev::compiler

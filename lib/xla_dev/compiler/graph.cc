#include "xla_dev/compiler/graph.h"

#include <algorithm>

namespace xla_dev::compiler {
namespace {

using Kind = Node::Kind;

View InStorage(NodeId node, const Dimensions& sizes, const Affine& positions) {
  return {node, sizes, {Compose(positions, Identity(sizes), sizes.size())}, /*flat=*/true};
}

// Among the first `rank` axes, those along which some operand changes.
Dimensions VaryingAxes(const std::vector<View>& operands, size_t rank) {
  Dimensions axes;
  for (size_t axis = 0; axis < rank; ++axis) {
    const auto varies = [&](const View& view) { return DependsOn(view.index, axis); };
    if (std::ranges::any_of(operands, varies)) axes.push_back(static_cast<int64_t>(axis));
  }
  return axes;
}

}  // namespace

NodeId Graph::Add(Node node) {
  const auto [entry, is_new] = ids_.try_emplace(std::move(node), size());
  if (is_new) nodes_.push_back(&entry->first);
  return entry->second;
}

View Graph::WholeOf(Node node) {
  const Dimensions sizes = node.sizes;
  if (Product(sizes) == 0) return Splat(node.type, 0, sizes);
  return InStorage(Add(std::move(node)), sizes, RowMajorPositions(sizes));
}

View Graph::Parameter(size_t number, const Shape& stored) {
  const PrimitiveType type = StorageType(stored.element_type());
  if (stored.element_count() == 0) return Splat(type, 0, stored.dimensions());
  const NodeId id = Add({.kind = Kind::kParameter,
                         .type = type,
                         .sizes = {stored.element_count()},
                         .number = number});
  return InStorage(id, stored.dimensions(), Positions(stored));
}

View Graph::Constant(const Literal& array) {
  const Shape& shape = array.shape();
  const PrimitiveType type = StorageType(shape.element_type());
  if (shape.element_count() <= 1) {
    const Bits bits =
        shape.element_count() == 0 ? 0 : LoadElement(array.bytes().data(), ByteWidth(type), 0);
    return Splat(type, bits, shape.dimensions());
  }
  // A computation that is called twice brings its constants twice.
  const auto [number, is_new] = constant_numbers_.try_emplace(
      std::pair(array.bytes().data(), array.bytes().size()), constants_.size());
  if (is_new) constants_.push_back(array);
  const NodeId id = Add({.kind = Kind::kConstant,
                         .type = type,
                         .sizes = {shape.element_count()},
                         .number = number->second});
  return InStorage(id, shape.dimensions(), Positions(shape));
}

View Graph::Splat(PrimitiveType type, Bits bits, const Dimensions& sizes) {
  const NodeId id = Add({.kind = Kind::kImmediate, .type = StorageType(type), .number = bits});
  return InStorage(id, sizes, {0, Dimensions(sizes.size())});
}

View Graph::Iota(const Dimensions& sizes, int64_t axis) {
  // The narrower type is the one that vector units convert from.
  const PrimitiveType type = sizes[axis] <= INT32_MAX ? PrimitiveType::kS32 : PrimitiveType::kS64;
  return {Add({.kind = Kind::kIota, .type = type}), sizes, Projection(sizes, {axis}),
          /*flat=*/true};
}

View Graph::Compute(ScalarOp op, PrimitiveType type, std::vector<View> operands) {
  const Dimensions sizes = std::ranges::max_element(operands, {}, [](const View& view) {
                             return view.sizes.size();
                           })->sizes;
  if (Product(sizes) == 0) return Splat(type, 0, sizes);
  for (View& operand : operands) {
    if (operand.sizes.empty()) operand = Broadcast(operand, sizes, {});
  }
  const Dimensions axes = VaryingAxes(operands, sizes.size());
  for (View& operand : operands) operand = Transpose(operand, axes);
  const NodeId id = Add({.kind = Kind::kCompute,
                         .type = StorageType(type),
                         .sizes = Pick(sizes, axes),
                         .op = op,
                         .operands = std::move(operands)});
  return {id, sizes, Projection(sizes, axes)};
}

View Graph::ReduceRow(ScalarOp op, const View& operand) {
  const Dimensions sizes(operand.sizes.begin(), operand.sizes.end() - 1);
  const Dimensions axes = VaryingAxes({operand}, sizes.size());
  const NodeId id = Add({.kind = Kind::kReduceRow,
                         .type = type(operand),
                         .sizes = Pick(sizes, axes),
                         .op = op,
                         .operands = {Transpose(operand, Concat(axes, {std::ssize(sizes)}))}});
  return {id, sizes, Projection(sizes, axes)};
}

View Graph::Dot(const View& lhs, const View& rhs, PrimitiveType operand_type, PrimitiveType type,
                bool allows_tf32) {
  return WholeOf({.kind = Kind::kDot,
                  .type = type,
                  .sizes = {lhs.sizes[0], lhs.sizes[1], rhs.sizes[2]},
                  .number = static_cast<uint64_t>(operand_type),
                  .allows_tf32 = allows_tf32,
                  .operands = {Stored(lhs), Stored(rhs)}});
}

View Graph::Assemble(const Dimensions& sizes, const std::vector<View>& parts,
                     const std::vector<Affine>& placements) {
  Node node{.kind = Kind::kAssemble, .type = type(parts.front()), .sizes = sizes};
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].empty()) continue;
    node.operands.push_back(parts[i]);
    node.placements.push_back(placements[i]);
  }
  return WholeOf(std::move(node));
}

View Graph::Reshape(const View& view, const Dimensions& sizes) {
  if (view.empty()) return Splat(type(view), 0, sizes);
  if (std::optional<View> same = TryReshape(view, sizes)) return *same;
  if (std::optional<View> stored = TryReshape(Flat(view), sizes)) return *stored;
  return *TryReshape(Copy(view), sizes);
}

View Graph::Flat(const View& view) const {
  if (view.flat) return view;
  const Affine positions = RowMajorPositions(node(view.node).sizes);
  return {
      view.node, view.sizes, {Compose(positions, view.index, view.sizes.size())}, /*flat=*/true};
}

View Graph::Stored(const View& view) {
  const Kind kind = node(view.node).kind;
  if (kind != Kind::kImmediate && kind != Kind::kIota) return Flat(view);
  return Flat(Compute(ScalarOp::kBitCast, type(view), {view}));
}

bool Graph::IsDense(const View& view) const {
  const Kind kind = node(view.node).kind;
  return kind != Kind::kImmediate && kind != Kind::kIota &&
         Product(view.sizes) == Product(node(view.node).sizes) &&
         Flat(view) == InStorage(view.node, view.sizes, RowMajorPositions(view.sizes));
}

View Graph::Dense(const View& view) {
  return !view.empty() && IsDense(view) ? Flat(view) : Copy(view);
}

View Graph::Copy(const View& view) {
  // The number keeps it apart from a copy that is already a result.
  return WholeOf({.kind = Kind::kCompute,
                  .type = type(view),
                  .sizes = view.sizes,
                  .number = results_.size() + 1,
                  .operands = {view}});
}

void Graph::SetResult(size_t number, const View& view) {
  if (view.empty()) return;
  const Kind kind = node(view.node).kind;
  const bool is_own = IsDense(view) && kind != Kind::kParameter && kind != Kind::kConstant &&
                      !results_.contains(view.node);
  const NodeId id = is_own ? view.node : Copy(view).node;
  results_[id] = number;
}

}  // namespace xla_dev::compiler

#include "xla_dev/shape/literal.h"

#include <algorithm>
#include <vector>

#include "xla_dev/base/status.h"
#include "xla_dev/shape/relayout.h"

namespace xla_dev {

absl::StatusOr<Literal> Literal::Create(const Shape& shape) {
  auto buffers = std::make_shared<std::vector<HostBuffer>>();
  Literal literal(shape, buffers);
  for (const Shape* node : shape.Nodes()) {
    XLA_DEV_ASSIGN_OR_RETURN(buffers->emplace_back(), HostBuffer::Allocate(node->byte_size()));
    literal.nodes_.push_back(buffers->back().bytes());
    std::ranges::fill(literal.nodes_.back(), std::byte{0});
  }
  return literal;
}

absl::StatusOr<Literal> Literal::Borrow(const Shape& shape, std::span<const Bytes> arrays,
                                        std::shared_ptr<const void> owner) {
  const auto nodes = shape.Nodes();
  const auto needed = std::ranges::count_if(nodes, &Shape::is_array);
  if (needed != std::ssize(arrays)) {
    return InvalidArgument("{} has {} arrays, not {}", shape.ToString(), needed, arrays.size());
  }
  Literal literal(shape, std::move(owner));
  auto array = arrays.begin();
  for (const Shape* node : nodes) {
    const Bytes bytes = node->is_array() ? *array++ : Bytes();
    if (bytes.size() != node->byte_size()) {
      return InvalidArgument("{} takes {} bytes, not {}", node->ToString(), node->byte_size(),
                             bytes.size());
    }
    literal.nodes_.push_back(bytes);
  }
  return literal;
}

absl::StatusOr<Literal> Literal::Element(const ShapeIndex& index) const {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape::Node node, shape_.Find(index));
  Literal element(*node.shape, owner_);
  const auto* const first = nodes_.begin() + node.number;
  element.nodes_.assign(first, first + node.shape->node_count());
  return element;
}

absl::StatusOr<Literal> Literal::Relayout(const Shape& shape) const {
  if (!shape_.IsCompatibleWith(shape)) {
    return InvalidArgument("cannot lay {} out as {}", shape_.ToString(), shape.ToString());
  }
  XLA_DEV_ASSIGN_OR_RETURN(Literal result, Create(shape));
  const auto from = shape_.Nodes();
  const auto to = shape.Nodes();
  for (size_t i = 0; i < from.size(); ++i) {
    if (from[i]->is_array()) RelayoutArray(*from[i], bytes(i), *to[i], result.bytes(i));
  }
  return result;
}

}  // namespace xla_dev

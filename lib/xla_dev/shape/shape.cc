#include "xla_dev/shape/shape.h"

#include <algorithm>
#include <utility>

#include <absl/strings/str_join.h>

#include "xla_dev/base/status.h"

namespace xla_dev {

absl::StatusOr<Shape> Shape::Array(PrimitiveType type, Dimensions dimensions) {
  Layout layout = Layout::RowMajor(dimensions.size());
  return Array(type, std::move(dimensions), std::move(layout));
}

absl::StatusOr<Shape> Shape::Array(PrimitiveType type, Dimensions dimensions, Layout layout) {
  Shape shape;
  shape.is_array_ = true;
  shape.type_ = type;
  shape.dimensions_ = std::move(dimensions);
  shape.layout_ = std::move(layout);
  if (shape.layout_.minor_to_major().size() != shape.rank()) {
    return InvalidArgument("the layout of {} has the wrong rank", shape.ToString());
  }
  // Zeros are left out of the product, so that the strides of an empty array fit as well.
  int64_t bytes = ByteWidth(type);
  for (const int64_t size : shape.dimensions_) {
    if (size < 0) return InvalidArgument("{} has a negative dimension", shape.ToString());
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes)) {
      return InvalidArgument("the size of {} overflows", shape.ToString());
    }
  }
  shape.element_count_ = std::ranges::count(shape.dimensions_, 0) > 0 ? 0 : bytes / ByteWidth(type);
  return shape;
}

Shape Shape::Tuple(std::vector<Shape> elements) {
  Shape shape;
  for (const Shape& element : elements) shape.node_count_ += element.node_count_;
  shape.elements_ = std::make_shared<const std::vector<Shape>>(std::move(elements));
  return shape;
}

std::span<const Shape> Shape::elements() const {
  if (!elements_) return {};
  return *elements_;
}

absl::StatusOr<Shape::Node> Shape::Find(const ShapeIndex& index) const {
  Node node{this, 0};
  for (const int64_t step : index) {
    const std::span<const Shape> children = node.shape->elements();
    if (step < 0 || step >= std::ssize(children)) {
      return InvalidArgument("{} has no element {{{}}}", ToString(), absl::StrJoin(index, ","));
    }
    node.number += 1;
    for (const Shape& earlier : children.first(step)) node.number += earlier.node_count_;
    node.shape = &children[step];
  }
  return node;
}

absl::InlinedVector<const Shape*, 1> Shape::Nodes() const {
  absl::InlinedVector<const Shape*, 1> nodes;
  nodes.reserve(node_count_);
  AppendNodes(nodes);
  return nodes;
}

void Shape::AppendNodes(absl::InlinedVector<const Shape*, 1>& nodes) const {
  nodes.push_back(this);
  for (const Shape& element : elements()) element.AppendNodes(nodes);
}

std::vector<Shape> Shape::Leaves() const {
  std::vector<Shape> leaves;
  for (const Shape* node : Nodes()) {
    if (node->is_array()) leaves.emplace_back(*node).layout_ = Layout::RowMajor(node->rank());
  }
  return leaves;
}

std::string Shape::ToString() const {
  if (is_tuple()) {
    const auto append = [](std::string* out, const Shape& shape) { *out += shape.ToString(); };
    return fmt::format("({})", absl::StrJoin(elements(), ", ", append));
  }
  std::string text = ToStringWithoutLayout();
  if (layout_.minor_to_major().empty()) return text;
  return fmt::format("{}{{{}}}", text, absl::StrJoin(layout_.minor_to_major(), ","));
}

std::string Shape::ToStringWithoutLayout() const {
  if (is_array()) return fmt::format("{}[{}]", TypeName(type_), absl::StrJoin(dimensions_, ","));
  const auto append = [](std::string* out, const Shape& shape) {
    *out += shape.ToStringWithoutLayout();
  };
  return fmt::format("({})", absl::StrJoin(elements(), ", ", append));
}

std::string Brief(const Shape& shape) {
  constexpr size_t kLongest = 300;
  const std::string text = shape.ToStringWithoutLayout();
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

bool Shape::Matches(const Shape& other, bool with_layout) const {
  if (is_array_ != other.is_array_) return false;
  if (is_array_) {
    return type_ == other.type_ && dimensions_ == other.dimensions_ &&
           (!with_layout || layout_ == other.layout_);
  }
  return elements_ == other.elements_ ||
         std::ranges::equal(elements(), other.elements(), [&](const Shape& a, const Shape& b) {
           return a.Matches(b, with_layout);
         });
}

int64_t TotalBytes(std::span<const Shape> arrays) {
  int64_t total = 0;
  for (const Shape& array : arrays) {
    total = std::min(total + static_cast<int64_t>(array.byte_size()), int64_t{1} << 56);
  }
  return total;
}

}  // namespace xla_dev

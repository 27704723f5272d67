#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/shape/layout.h"
#include "xla_dev/shape/primitive_type.h"

namespace xla_dev {

// A path through nested tuples. The empty path is the root.
using ShapeIndex = std::vector<int64_t>;

// An array (element type, dimensions, layout) or a tuple of shapes. Immutable, always valid and
// cheap to copy.
//
// Its nodes, tuples included, are numbered in pre-order from the root, 0. Whatever holds one value
// a node (Literal, ShapedBuffer) keeps them in that order, so a subtree is a contiguous range.
class Shape {
 public:
  // InvalidArgument for a negative dimension, a size past 2^63 bytes or a layout of another rank.
  static absl::StatusOr<Shape> Array(PrimitiveType type, Dimensions dimensions);
  static absl::StatusOr<Shape> Array(PrimitiveType type, Dimensions dimensions, Layout layout);
  static Shape Tuple(std::vector<Shape> elements);

  // The empty tuple.
  Shape() = default;

  bool is_array() const { return is_array_; }
  bool is_tuple() const { return !is_array_; }

  // For arrays.
  PrimitiveType element_type() const { return type_; }
  const Dimensions& dimensions() const { return dimensions_; }
  const Layout& layout() const { return layout_; }
  size_t rank() const { return dimensions_.size(); }
  int64_t element_count() const { return element_count_; }
  size_t byte_size() const { return element_count_ * ByteWidth(type_); }

  // For tuples.
  std::span<const Shape> elements() const;

  size_t node_count() const { return node_count_; }

  struct Node {
    const Shape* shape;
    size_t number;
  };
  // InvalidArgument if the path leaves the shape.
  absl::StatusOr<Node> Find(const ShapeIndex& index) const;

  // All nodes, by number.
  absl::InlinedVector<const Shape*, 1> Nodes() const;

  // The arrays alone, in the same order and row-major.
  std::vector<Shape> Leaves() const;

  // "(f32[2,3]{1,0}, s32[])".
  std::string ToString() const;
  // "(f32[2,3], s32[])".
  std::string ToStringWithoutLayout() const;

  // Equality counts layouts; compatibility does not.
  bool operator==(const Shape& other) const { return Matches(other, /*with_layout=*/true); }
  bool IsCompatibleWith(const Shape& other) const { return Matches(other, /*with_layout=*/false); }

 private:
  bool Matches(const Shape& other, bool with_layout) const;
  void AppendNodes(absl::InlinedVector<const Shape*, 1>& nodes) const;

  bool is_array_ = false;
  PrimitiveType type_ = PrimitiveType::kPred;
  int64_t element_count_ = 0;
  size_t node_count_ = 1;
  Dimensions dimensions_;
  Layout layout_;
  std::shared_ptr<const std::vector<Shape>> elements_;
};

// For a message: without layouts, and cut short if it is a huge tuple.
std::string Brief(const Shape& shape);

// Stops counting at a size that fits no machine, so that sums of these cannot overflow.
int64_t TotalBytes(std::span<const Shape> arrays);

}  // namespace xla_dev

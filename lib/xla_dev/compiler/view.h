#pragma once

#include <optional>
#include <utility>

#include <absl/container/inlined_vector.h>

#include "xla_dev/shape/affine.h"

namespace xla_dev::compiler {

// Takes one index to another: an Affine for each coordinate of the second.
using IndexMap = absl::InlinedVector<Affine, 2>;

using NodeId = int;

// An array whose elements are those of a graph's node. Moving elements about only changes a view,
// and so costs nothing when the program runs. An axis of size 1 always has a stride of 0.
struct View {
  NodeId node = 0;
  Dimensions sizes;
  IndexMap index;
  // Whether `index` gives a position in the node's row-major storage, not the node's own index.
  bool flat = false;

  bool empty() const { return Product(sizes) == 0; }
  bool operator==(const View&) const = default;

  template <typename Hasher>
  friend Hasher AbslHashValue(Hasher hasher, const View& view) {
    return Hasher::combine(std::move(hasher), view.node, view.sizes, view.index, view.flat);
  }
};

// Gives the coordinates at `axes` of an index within `sizes`.
IndexMap Projection(const Dimensions& sizes, const Dimensions& axes);
IndexMap Identity(const Dimensions& sizes);

// `outer` after `inner`, which takes an index of `rank`.
Affine Compose(const Affine& outer, const IndexMap& inner, size_t rank);
IndexMap Compose(const IndexMap& outer, const IndexMap& inner, size_t rank);

bool DependsOn(const IndexMap& index, size_t axis);

// The operand's axes become `axes` of an array of `sizes`.
View Broadcast(const View& view, const Dimensions& sizes, const Dimensions& axes);
// The result's axes are `axes` of the operand. Any that is left out stays at index 0.
View Transpose(const View& view, const Dimensions& axes);
// `count` elements along `axis`, from `start`, by a step of any sign.
View Slice(const View& view, size_t axis, int64_t start, int64_t count, int64_t step = 1);
// Nothing if strides cannot say it.
std::optional<View> TryReshape(const View& view, const Dimensions& sizes);

}  // namespace xla_dev::compiler

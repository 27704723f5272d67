#include "xla_dev/compiler/view.h"

#include <algorithm>
#include <vector>

namespace xla_dev::compiler {
namespace {

View Through(const View& view, const Dimensions& sizes, const IndexMap& inner) {
  return {view.node, sizes, Compose(view.index, inner, sizes.size()), view.flat};
}

std::optional<Affine> Reshape(const Affine& affine, const Dimensions& from, const Dimensions& to) {
  // Neighbouring axes whose strides fit together make one run, which can be cut in any way.
  struct Run {
    int64_t size;
    int64_t stride;
  };
  std::vector<Run> runs;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) continue;
    const Run next{from[axis], affine.strides[axis]};
    if (!runs.empty() && runs.back().stride == next.size * next.stride) {
      runs.back() = {runs.back().size * next.size, next.stride};
    } else {
      runs.push_back(next);
    }
  }
  Affine reshaped{affine.offset, Dimensions(to.size())};
  for (size_t axis = to.size(); axis-- > 0;) {
    if (to[axis] == 1) continue;
    Run& run = runs.back();
    if (run.size % to[axis] != 0) return std::nullopt;
    reshaped.strides[axis] = run.stride;
    run = {run.size / to[axis], run.stride * to[axis]};
    if (run.size == 1) runs.pop_back();
  }
  return reshaped;
}

}  // namespace

IndexMap Projection(const Dimensions& sizes, const Dimensions& axes) {
  IndexMap index(axes.size(), {0, Dimensions(sizes.size())});
  for (size_t i = 0; i < axes.size(); ++i) index[i].strides[axes[i]] = sizes[axes[i]] > 1 ? 1 : 0;
  return index;
}

IndexMap Identity(const Dimensions& sizes) {
  return Projection(sizes, OtherAxes(sizes.size(), {}));
}

Affine Compose(const Affine& outer, const IndexMap& inner, size_t rank) {
  Affine composed{outer.offset, Dimensions(rank)};
  for (size_t i = 0; i < inner.size(); ++i) {
    composed.offset += outer.strides[i] * inner[i].offset;
    for (size_t axis = 0; axis < rank; ++axis) {
      composed.strides[axis] += outer.strides[i] * inner[i].strides[axis];
    }
  }
  return composed;
}

IndexMap Compose(const IndexMap& outer, const IndexMap& inner, size_t rank) {
  IndexMap composed;
  for (const Affine& coordinate : outer) composed.push_back(Compose(coordinate, inner, rank));
  return composed;
}

bool DependsOn(const IndexMap& index, size_t axis) {
  return std::ranges::any_of(index, [&](const Affine& one) { return one.strides[axis] != 0; });
}

View Broadcast(const View& view, const Dimensions& sizes, const Dimensions& axes) {
  return Through(view, sizes, Projection(sizes, axes));
}

View Transpose(const View& view, const Dimensions& axes) {
  View transposed{view.node, Pick(view.sizes, axes), view.index, view.flat};
  for (Affine& coordinate : transposed.index) coordinate.strides = Pick(coordinate.strides, axes);
  return transposed;
}

View Slice(const View& view, size_t axis, int64_t start, int64_t count, int64_t step) {
  View slice = view;
  slice.sizes[axis] = count;
  for (Affine& coordinate : slice.index) {
    coordinate.offset += start * coordinate.strides[axis];
    coordinate.strides[axis] *= count > 1 ? step : 0;
  }
  return slice;
}

std::optional<View> TryReshape(const View& view, const Dimensions& sizes) {
  View reshaped{view.node, sizes, {}, view.flat};
  for (const Affine& coordinate : view.index) {
    std::optional<Affine> one = Reshape(coordinate, view.sizes, sizes);
    if (!one) return std::nullopt;
    reshaped.index.push_back(*std::move(one));
  }
  return reshaped;
}

}  // namespace xla_dev::compiler

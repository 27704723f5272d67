#include <algorithm>

#include "xla_dev/compiler/lower.h"

namespace xla_dev::compiler {
namespace {

constexpr int64_t kSlicesPerStep = 8;

Views SliceEach(Views views, size_t axis, int64_t start, int64_t count, int64_t step = 1) {
  for (View& view : views) view = Slice(view, axis, start, count, step);
  return views;
}

Views StoreEach(Graph& graph, Views views) {
  for (View& view : views) view = graph.Stored(view);
  return views;
}

// The result lacks the last axis.
View ReduceRows(Graph& graph, const View& rows, ScalarOp op) {
  const size_t last = rows.sizes.size() - 1;
  const int64_t length = rows.sizes[last];
  if (length == 1) return Transpose(rows, OtherAxes(last, {}));
  if (length <= kLongestRow) return graph.ReduceRow(op, rows);

  constexpr int64_t kPart = kLongestRow / 2;
  const int64_t rest = length % kPart;
  Dimensions split = Concat(rows.sizes, {kPart});
  split[last] = length / kPart;
  const View parts = graph.Reshape(Slice(rows, last, 0, length - rest), split);
  View total = ReduceRows(graph, graph.Stored(graph.ReduceRow(op, parts)), op);
  if (rest == 0) return total;
  return graph.Compute(op, graph.type(rows),
                       {total, ReduceRows(graph, Slice(rows, last, length - rest, rest), op)});
}

// The axis stays, with a size of 1.
Views CombineSlices(Graph& graph, const Views& arrays, size_t axis, const Reducer& reducer) {
  const int64_t length = arrays[0].sizes[axis];
  Views total = SliceEach(arrays, axis, 0, 1);
  int64_t done = 1;
  if (length >= 2 * kSlicesPerStep) {
    const int64_t groups = length / kSlicesPerStep;
    total = SliceEach(arrays, axis, 0, groups, kSlicesPerStep);
    for (int64_t i = 1; i < kSlicesPerStep; ++i) {
      total = reducer.combine(total, SliceEach(arrays, axis, i, groups, kSlicesPerStep));
    }
    total = CombineSlices(graph, StoreEach(graph, total), axis, reducer);
    done = groups * kSlicesPerStep;
  }
  for (; done < length; ++done) total = reducer.combine(total, SliceEach(arrays, axis, done, 1));
  return total;
}

}  // namespace

Reducer SimpleReducer(Graph& graph, ScalarOp op) {
  return {[&graph, op](const Views& a, const Views& b) {
            return Views{graph.Compute(op, graph.type(a[0]), {a[0], b[0]})};
          },
          op};
}

Views LowerReduce(Graph& graph, Views arrays, const Views& starts, const Dimensions& axes,
                  const Reducer& reducer) {
  const size_t rank = arrays[0].sizes.size();
  const Dimensions kept = OtherAxes(rank, axes);
  Views totals;
  for (const View& start : starts) {
    totals.push_back(Broadcast(start, Pick(arrays[0].sizes, kept), {}));
  }
  if (arrays[0].empty()) return totals;

  bool stores_first = false;
  for (auto axis = static_cast<int64_t>(rank) - 1; axis >= 0; --axis) {
    Dimensions sizes = arrays[0].sizes;
    if (sizes[axis] == 1 || std::ranges::count(axes, axis) == 0) continue;
    if (std::exchange(stores_first, true)) arrays = StoreEach(graph, arrays);
    if (reducer.op && Product({sizes.begin() + axis + 1, sizes.end()}) == 1) {
      const View rows = Transpose(arrays[0], OtherAxes(axis + 1, {}));
      sizes[axis] = 1;
      arrays[0] = graph.Reshape(ReduceRows(graph, rows, *reducer.op), sizes);
    } else {
      arrays = CombineSlices(graph, arrays, axis, reducer);
    }
  }
  for (View& array : arrays) array = Transpose(array, kept);
  return reducer.combine(totals, arrays);
}

}  // namespace xla_dev::compiler

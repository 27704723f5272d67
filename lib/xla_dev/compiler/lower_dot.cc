#include "xla_dev/compiler/lower.h"

namespace xla_dev::compiler {
namespace {

// As [batch, free, contracting].
View AsMatrices(Graph& graph, const View& view, const Dimensions& batch,
                const Dimensions& contracting) {
  const Dimensions free = OtherAxes(view.sizes.size(), Concat(batch, contracting));
  const auto size = [&](const Dimensions& axes) { return Product(Pick(view.sizes, axes)); };
  return graph.Reshape(Transpose(view, Concat(Concat(batch, free), contracting)),
                       {size(batch), size(free), size(contracting)});
}

bool ContractsAlongMemory(const View& matrices) {
  return !matrices.index.empty() && matrices.index.back().strides[2] == 1;
}

View SumOfProducts(Graph& graph, View lhs, View rhs, PrimitiveType type) {
  const int64_t rows = lhs.sizes[1];
  const int64_t columns = rhs.sizes[1];
  const Dimensions sizes = {lhs.sizes[0], rows, columns, lhs.sizes[2]};
  // Each element of either operand is then read many times, which is worth a copy in the best
  // order.
  const bool matrices = rows > 1 && columns > 1;
  if (matrices && sizes[3] > 1) {
    lhs = graph.Dense(lhs);
    rhs = graph.Dense(rhs);
  }
  const bool by_rows = matrices || ContractsAlongMemory(rows > 1 ? lhs : rhs);
  const Dimensions order = by_rows ? Dimensions{0, 1, 2, 3} : Dimensions{0, 3, 1, 2};
  const View products = graph.Compute(ScalarOp::kMultiply, type,
                                      {Transpose(Broadcast(lhs, sizes, {0, 1, 3}), order),
                                       Transpose(Broadcast(rhs, sizes, {0, 2, 3}), order)});
  return LowerReduce(graph, {products}, {graph.Splat(type, 0)}, {by_rows ? 3 : 1},
                     SimpleReducer(graph, ScalarOpFor(HloOpcode::kAdd, type)))[0];
}

}  // namespace

View LowerDot(Graph& graph, const HloInstruction& dot, const View& lhs, const View& rhs) {
  const PrimitiveType result = dot.shape.element_type();
  if (lhs.empty() || rhs.empty()) return graph.Splat(result, 0, dot.shape.dimensions());
  const PrimitiveType lhs_type = dot.operand_shape(0).element_type();
  const PrimitiveType rhs_type = dot.operand_shape(1).element_type();
  const bool has_f64 = lhs_type == PrimitiveType::kF64 || rhs_type == PrimitiveType::kF64;
  const PrimitiveType sum = has_f64 ? PrimitiveType::kF64 : ArithmeticType(result);

  const DotDimensions& axes = dot.attributes().dot;
  View a = AsMatrices(graph, lhs, axes.lhs_batch, axes.lhs_contracting);
  View b = AsMatrices(graph, rhs, axes.rhs_batch, axes.rhs_contracting);
  const bool is_matmul = IsFloat(sum) && a.sizes[1] > 1 && b.sizes[1] > 1 && a.sizes[2] > 1;
  // A GPU multiplies half floats many times faster as they are.
  const bool stays_half =
      is_matmul && IsHalfFloat(lhs_type) && lhs_type == rhs_type && sum == PrimitiveType::kF32;
  const PrimitiveType factors = stays_half ? lhs_type : sum;
  a = Convert(graph, a, lhs_type, factors);
  b = Convert(graph, b, rhs_type, factors);
  const bool allows_tf32 = lhs_type == PrimitiveType::kF32 && rhs_type == lhs_type &&
                           sum == lhs_type && !dot.attributes().full_precision;
  const View product = is_matmul ? graph.Dot(a, Transpose(b, {0, 2, 1}), factors, sum, allows_tf32)
                                 : SumOfProducts(graph, a, b, sum);
  return Convert(graph, graph.Reshape(product, dot.shape.dimensions()), sum, result);
}

}  // namespace xla_dev::compiler

#include <algorithm>
#include <type_traits>
#include <vector>

#include "xla_dev/base/status.h"
#include "xla_dev/hlo/evaluate_ops.h"

namespace xla_dev::hlo {
namespace {

// The array's elements as `Number`s, with its axes in the given order.
template <typename Number>
std::vector<Number> Arrange(ArrayRef array, const Dimensions& order, PrimitiveType result_type) {
  std::vector<Number> numbers;
  numbers.reserve(array.count());
  const Affine positions = Along(array.positions(), order);
  ForEachIndex(Pick(array.sizes(), order), positions, positions, [&](int64_t at, int64_t) {
    if constexpr (std::is_floating_point_v<Number>) {
      numbers.push_back(ToDouble(array.type(), array.Get(at)));
    } else {
      numbers.push_back(ConvertElement(array.type(), result_type, array.Get(at)));
    }
  });
  return numbers;
}

template <typename Number>
absl::Status Multiply(const DotDimensions& axes, ArrayRef lhs, ArrayRef rhs, ArrayRef result,
                      Bits (*narrow)(PrimitiveType, Number),
                      absl::FunctionRef<absl::Status()> may_go_on) {
  const Dimensions lhs_free =
      OtherAxes(lhs.sizes().size(), Concat(axes.lhs_batch, axes.lhs_contracting));
  const Dimensions rhs_paired = Concat(axes.rhs_batch, axes.rhs_contracting);
  const Dimensions rhs_free = OtherAxes(rhs.sizes().size(), rhs_paired);
  const auto a = Arrange<Number>(
      lhs, Concat(Concat(axes.lhs_batch, lhs_free), axes.lhs_contracting), result.type());
  const auto b = Arrange<Number>(rhs, Concat(rhs_paired, rhs_free), result.type());
  const int64_t rows = Product(Pick(lhs.sizes(), lhs_free));
  const int64_t depth = Product(Pick(lhs.sizes(), axes.lhs_contracting));
  const int64_t columns = Product(Pick(rhs.sizes(), rhs_free));

  std::vector<Number> sums(columns);
  for (int64_t row = 0; row < result.count() / columns; ++row) {
    XLA_DEV_RETURN_IF_ERROR(may_go_on());
    std::ranges::fill(sums, 0);
    for (int64_t k = 0; k < depth; ++k) {
      const Number factor = a[row * depth + k];
      const Number* const others = &b[(row / rows * depth + k) * columns];
      for (int64_t column = 0; column < columns; ++column) sums[column] += factor * others[column];
    }
    for (int64_t column = 0; column < columns; ++column) {
      result.Set(row * columns + column, narrow(result.type(), sums[column]));
    }
  }
  return absl::OkStatus();
}

// One window's elements.
struct Run {
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    ForEachIndex(sizes, positions, positions, [&](int64_t at, int64_t) { visit(at); });
  }

  Dimensions sizes;
  Affine positions;
};

Bits FoldSimply(const HloInstruction& operation, ArrayRef array, const Run& run, Bits start) {
  const bool adds = operation.opcode == HloOpcode::kAdd;
  if (!IsFloat(array.type()) || (!adds && operation.opcode != HloOpcode::kMultiply)) {
    run.ForEach([&](int64_t at) { start = EvaluateElement(operation, {start, array.Get(at)}); });
    return start;
  }
  // XLA promises no order, so the reference is the nearest to exact.
  long double total = ToDouble(array.type(), start);
  run.ForEach([&](int64_t at) {
    const double element = ToDouble(array.type(), array.Get(at));
    total = adds ? total + element : total * element;
  });
  return FromDouble(array.type(), static_cast<double>(total));
}

}  // namespace

absl::Status EvaluateDot(const DotDimensions& axes, ArrayRef lhs, ArrayRef rhs, ArrayRef result,
                         absl::FunctionRef<absl::Status()> may_go_on) {
  if (lhs.count() == 0) {
    std::fill_n(result.data, result.shape->byte_size(), std::byte{0});
    return absl::OkStatus();
  }
  return IsFloat(result.type())
             ? Multiply<double>(axes, lhs, rhs, result, FromDouble, may_go_on)
             : Multiply<uint64_t>(axes, lhs, rhs, result, FromInteger, may_go_on);
}

int64_t DotScratchBytes(ArrayRef lhs, ArrayRef rhs) { return 8 * (lhs.count() + 2 * rhs.count()); }

absl::Status EvaluateReduce(const Windows& windows, const HloComputation& reducer,
                            std::span<const ArrayRef> operands, std::span<const ArrayRef> results,
                            CallReducer call, absl::FunctionRef<absl::Status()> may_go_on) {
  const Dimensions kept = OtherAxes(windows.sizes.size(), windows.reduced);
  const Dimensions folded = OtherAxes(windows.sizes.size(), kept);
  Run run{Pick(windows.sizes, folded), Along(windows.positions, folded)};
  const bool is_simple = reducer.AsSimpleReducer().has_value();
  const size_t count = results.size();
  std::vector<Bits> scalars(2 * count);
  absl::Status status;

  const auto combine = [&](int64_t at) {
    for (size_t i = 0; i < count; ++i) scalars[count + i] = operands[i].Get(at);
    if (status.ok()) status = call(scalars);
  };
  const auto fold = [&](int64_t start, int64_t into) {
    status.Update(may_go_on());
    if (!status.ok()) return;
    run.positions.offset = start;
    for (size_t i = 0; i < count; ++i) scalars[i] = operands[count + i].Get(0);
    if (is_simple) {
      scalars[0] = FoldSimply(*reducer.root, operands[0], run, scalars[0]);
    } else {
      run.ForEach(combine);
    }
    for (size_t i = 0; i < count; ++i) results[i].Set(into, scalars[i]);
  };
  ForEachIndex(results[0].sizes(), Along(windows.positions, kept), results[0].positions(), fold);
  return status;
}

}  // namespace xla_dev::hlo

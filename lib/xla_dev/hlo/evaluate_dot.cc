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

}  // namespace xla_dev::hlo

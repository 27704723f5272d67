#include "xla_dev/shape/agreement.h"

#include <algorithm>
#include <random>

#include "xla_dev/base/status.h"
#include "xla_dev/shape/element.h"

namespace xla_dev {
namespace {

std::vector<Deviation> FindDeviations(std::span<const Literal> expected,
                                      std::span<const Literal> actual, Products products) {
  std::vector<Deviation> deviations;
  for (size_t i = 0; i < expected.size(); ++i) {
    const PrimitiveType type = expected[i].shape().element_type();
    deviations.push_back(
        FindDeviation(type, expected[i].bytes(), actual[i].bytes(), Tolerance(type, products)));
  }
  return deviations;
}

// Changes the last five bits of each float, and of half floats the last bit of one in eight. With
// TF32 or bf16, it changes the bits of an f32 that those drop.
absl::StatusOr<Literal> Disturb(const Literal& array, Products products, std::mt19937_64& random) {
  const PrimitiveType type = array.shape().element_type();
  if (!IsFloat(type)) return array;
  int changed_bits = 5;
  if (type == PrimitiveType::kF32 && products >= Products::kTf32)
    changed_bits = products == Products::kTf32 ? 13 : 16;
  XLA_DEV_ASSIGN_OR_RETURN(Literal disturbed, Literal::Create(array.shape()));
  for (int64_t i = 0; i < array.shape().element_count(); ++i) {
    Bits bits = LoadElement(array.bytes().data(), ByteWidth(type), i);
    if (std::isnormal(ToDouble(type, bits))) {
      bits ^= IsHalfFloat(type) ? Bits{random() % 8 == 0} : random() % (Bits{1} << changed_bits);
    }
    StoreElement(disturbed.bytes().data(), ByteWidth(type), i, bits);
  }
  return disturbed;
}

bool Deviates(const Deviation& deviation) { return deviation.count > 0; }

absl::Status DescribeFirst(const ResultsToCheck& results,
                           const std::vector<Deviation>& deviations) {
  const auto wrong = std::ranges::find_if(deviations, Deviates);
  if (wrong == deviations.end()) return absl::OkStatus();
  const size_t number = wrong - deviations.begin();
  return DataLoss("result {} differs from {} in {} of {} elements: {}", number, results.reference,
                  wrong->count, results.expected[number].shape().element_count(), wrong->first);
}

}  // namespace

absl::Status CheckWithinTolerance(const ResultsToCheck& results) {
  return DescribeFirst(results, FindDeviations(results.expected, results.actual, results.products));
}

absl::Status CheckWithinRounding(
    const ResultsToCheck& results, std::span<const Literal> arguments,
    std::span<const Literal> undisturbed,
    absl::FunctionRef<absl::StatusOr<std::vector<Literal>>(std::span<const Literal>)> run) {
  const Products products = results.products;
  std::vector<Deviation> unexplained = FindDeviations(results.expected, results.actual, products);
  constexpr int kMostTrials = 3;
  constexpr int kMargin = 4;
  std::mt19937_64 random;
  for (int trial = 0; trial < kMostTrials && std::ranges::any_of(unexplained, Deviates); ++trial) {
    std::vector<Literal> disturbed;
    for (const Literal& argument : arguments) {
      XLA_DEV_ASSIGN_OR_RETURN(Literal one, Disturb(argument, products, random));
      disturbed.push_back(std::move(one));
    }
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> moved, run(disturbed));
    const std::vector<Deviation> by_rounding = FindDeviations(undisturbed, moved, products);
    for (size_t i = 0; i < unexplained.size(); ++i) {
      // How far an index moves says nothing.
      const bool as_far = !IsFloat(moved[i].shape().element_type()) ||
                          unexplained[i].worst <= kMargin * by_rounding[i].worst;
      if (as_far && unexplained[i].count <= kMargin * by_rounding[i].count) unexplained[i] = {};
    }
  }
  return DescribeFirst(results, unexplained);
}

}  // namespace xla_dev

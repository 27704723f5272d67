#include "xla_dev/hlo/check_results.h"

#include <algorithm>
#include <random>

#include "xla_dev/base/status.h"
#include "xla_dev/hlo/evaluator.h"
#include "xla_dev/shape/closeness.h"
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
// TF32, it changes the 13 bits of an f32 that TF32 drops.
absl::StatusOr<Literal> Disturb(const Literal& array, Products products, std::mt19937_64& random) {
  const PrimitiveType type = array.shape().element_type();
  if (!IsFloat(type)) return array;
  const int changed_bits = products == Products::kTf32 && type == PrimitiveType::kF32 ? 13 : 5;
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

}  // namespace

absl::Status CheckResults(const HloModule& module, std::span<const Literal> arguments,
                          std::span<const Literal> results, const EvaluatorLimits& limits,
                          Products products) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> expected,
                           Evaluate(module, arguments, limits));
  std::vector<Deviation> unexplained = FindDeviations(expected, results, products);
  const auto first_left = [&] {
    return std::ranges::find_if(unexplained, [](const Deviation& one) { return one.count > 0; });
  };

  constexpr int kMostTrials = 3;
  constexpr int kMargin = 4;
  std::mt19937_64 random;
  for (int trial = 0; trial < kMostTrials && first_left() != unexplained.end(); ++trial) {
    std::vector<Literal> disturbed;
    for (const Literal& argument : arguments) {
      XLA_DEV_ASSIGN_OR_RETURN(Literal one, Disturb(argument, products, random));
      disturbed.push_back(std::move(one));
    }
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> moved, Evaluate(module, disturbed, limits));
    const std::vector<Deviation> by_rounding = FindDeviations(expected, moved, products);
    for (size_t i = 0; i < unexplained.size(); ++i) {
      // How far an index moves says nothing.
      const bool as_far = !IsFloat(expected[i].shape().element_type()) ||
                          unexplained[i].worst <= kMargin * by_rounding[i].worst;
      if (as_far && unexplained[i].count <= kMargin * by_rounding[i].count) unexplained[i] = {};
    }
  }
  const auto wrong = first_left();
  if (wrong == unexplained.end()) return absl::OkStatus();
  return DataLoss("result {} differs from the evaluator's in {} of {} elements: {}",
                  wrong - unexplained.begin(), wrong->count,
                  expected[wrong - unexplained.begin()].shape().element_count(), wrong->first);
}

}  // namespace xla_dev

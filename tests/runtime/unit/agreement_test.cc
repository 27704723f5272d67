#include "xla_dev/shape/agreement.h"

#include <cmath>
#include <random>

#include <gtest/gtest.h>

#include "tests/support/status_checks.h"

namespace xla_dev {
namespace {

using Floats = std::vector<float>;

Literal ArrayOf(const Floats& values) {
  const Literal array =
      Must(Literal::Create(Must(Shape::Array(PrimitiveType::kF32, {std::ssize(values)}))));
  std::ranges::copy(values, array.data<float>().begin());
  return array;
}

// Checks `actual` as the result of a program that applies `function` to each input.
absl::StatusOr<Doubts> Check(const Floats& inputs, float (*function)(float), const Floats& actual) {
  const auto run = [&](std::span<const Literal> arguments) -> absl::StatusOr<std::vector<Literal>> {
    Floats results;
    for (const float input : arguments[0].data<float>()) results.push_back(function(input));
    return std::vector{ArrayOf(results)};
  };
  const std::vector<Literal> arguments = {ArrayOf(inputs)};
  const std::vector<Literal> expected = *run(arguments);
  const std::vector<Literal> results = {ArrayOf(actual)};
  return CompareResults({"the right one", expected, results, {Products::kRewritten}},
                        {arguments, expected, run});
}

// Ordinary values of one size, among which any share up to nine tenths is a mask.
Floats MaskedValues(std::mt19937& random) {
  const float scale = std::pow(10.0F, std::uniform_real_distribution<float>(-12, 4)(random));
  const float mask = std::array{-1e9F, -1e30F, -INFINITY, 0.0F}[random() % 4];
  std::bernoulli_distribution is_masked(std::uniform_real_distribution(0.0, 0.9)(random));
  std::normal_distribution<float> normal;
  Floats values(64 + random() % 2000);
  for (float& value : values) value = is_masked(random) ? mask : scale * normal(random);
  values[0] = scale;
  return values;
}

TEST(CompareResultsTest, FindsOneWrongElementBesideAnyMaskAndPassesRounding) {
  std::mt19937 random(1);
  const auto same = [](float x) { return x; };
  for (int trial = 0; trial < 300; ++trial) {
    const Floats right = MaskedValues(random);
    Floats rounded = right;
    for (float& value : rounded) value *= 1 + 1e-6F * static_cast<float>(random() % 3);
    EXPECT_FALSE(Must(Check(right, same, rounded)).any()) << trial;
    for (const float factor : {1.01F, 0.0F, -1.0F, 350.0F, NAN, INFINITY}) {
      Floats wrong = rounded;
      wrong[0] *= factor;
      EXPECT_ERROR(Check(right, same, wrong), kDataLoss, "element 0");
    }
  }
}

TEST(CompareResultsTest, DoesNotCallItAgreementWhereRoundingCouldGiveAnything) {
  std::mt19937 random(1);
  Floats inputs(500);
  for (float& input : inputs) input = std::uniform_real_distribution<float>(1, 2)(random);
  EXPECT_TRUE(
      Must(Check(inputs, [](float x) { return std::sin(1e7F * x); }, Floats(500))).substantial);
  EXPECT_TRUE(Must(Check(inputs, [](float) { return NAN; }, Floats(500, NAN))).substantial);
}

}  // namespace
}  // namespace xla_dev

#include <cstring>
#include <numeric>
#include <random>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/support/device_test.h"

namespace xla_dev {
namespace {

using enum PrimitiveType;

TEST(ShapeTest, CountsElements) {
  EXPECT_EQ(ArrayShape(kF64, {}).element_count(), 1);
  EXPECT_EQ(ArrayShape(kBF16, {2, 3}).byte_size(), 12U);
  EXPECT_EQ(ArrayShape(kF32, {5, 0}).element_count(), 0);
  EXPECT_ERROR(Shape::Array(kF32, {2, -1}), kInvalidArgument, "negative");
  EXPECT_ERROR(Shape::Array(kF32, {int64_t{1} << 31, int64_t{1} << 30}), kInvalidArgument,
               "overflows");
}

TEST(ShapeTest, ALayoutIsAPermutationAndRowMajorByDefault) {
  EXPECT_EQ(ArrayShape(kF32, {2, 3}).ToString(), "f32[2,3]{1,0}");
  EXPECT_ERROR(Layout::Create({0, 0}), kInvalidArgument, "permutation");
  EXPECT_ERROR(Layout::Create({1, 2}), kInvalidArgument);
  EXPECT_ERROR(Shape::Array(kF32, {2}, Layout::RowMajor(2)), kInvalidArgument, "rank");
}

TEST(ShapeTest, CompatibilityIgnoresLayoutAndEqualityDoesNot) {
  const Shape rows = Shape::Tuple({ArrayShape(kF32, {2, 3})});
  const Shape columns = Shape::Tuple({ArrayShape(kF32, {2, 3}, {0, 1})});
  EXPECT_TRUE(rows.IsCompatibleWith(columns));
  EXPECT_NE(rows, columns);
  EXPECT_FALSE(rows.IsCompatibleWith(Shape::Tuple({ArrayShape(kS32, {2, 3})})));
  EXPECT_FALSE(rows.IsCompatibleWith(rows.elements()[0]));
  EXPECT_EQ(Shape(), Shape::Tuple({}));
}

TEST(ShapeTest, AnIndexIsAPathThroughTuples) {
  const Shape scalar = ArrayShape(kPred, {});
  const Shape nested = Shape::Tuple({Shape::Tuple({scalar, Shape()}), ArrayShape(kU8, {4})});
  EXPECT_EQ(nested.ToString(), "((pred[], ()), u8[4]{0})");
  EXPECT_EQ(Must(nested.Find({})).shape, &nested);
  EXPECT_EQ(*Must(nested.Find({0, 0})).shape, scalar);
  EXPECT_EQ(Must(nested.Find({1})).number, 4U);
  for (const ShapeIndex& index : {ShapeIndex{2}, {-1}, {1, 0}, {0, 1, 0}}) {
    EXPECT_ERROR(nested.Find(index), kInvalidArgument, "has no element");
  }
}

TEST(LiteralTest, OwnsZerosOrBorrows) {
  const Shape pair = ArrayShape(kU32, {2});
  const Literal element = Must(Must(Literal::Create(Shape::Tuple({pair, pair}))).Element({1}));
  EXPECT_EQ(element.data<uint32_t>()[1], 0U);  // Its parent is gone.

  Words words = {1, 2};
  const Bytes bytes = std::as_writable_bytes(std::span(words));
  Must(Literal::Borrow(pair, {&bytes, 1})).data<uint32_t>()[0] = 9;
  EXPECT_EQ(words[0], 9U);
  EXPECT_ERROR(Literal::Borrow(ArrayShape(kU32, {3}), {&bytes, 1}), kInvalidArgument, "12 bytes");
  EXPECT_ERROR(Literal::Borrow(pair, {}), kInvalidArgument);
  EXPECT_ERROR(element.Relayout(ArrayShape(kU32, {1, 2})), kInvalidArgument);
}

size_t OffsetOf(const Shape& shape, const Dimensions& position) {
  size_t offset = 0;
  size_t stride = ByteWidth(shape.element_type());
  for (const int64_t dimension : shape.layout().minor_to_major()) {
    offset += position[dimension] * stride;
    stride *= shape.dimensions()[dimension];
  }
  return offset;
}

RC_GTEST_PROP(LiteralTest, RelayoutKeepsEveryLogicalValue, (unsigned seed)) {
  std::mt19937 random(seed);
  Dimensions sizes(random() % 5);
  for (int64_t& size : sizes) {
    size = 1 + static_cast<int64_t>(random() % (sizes.size() > 2 ? 6 : 70));
  }
  const auto type = static_cast<PrimitiveType>(random() % 13);
  const auto any_layout = [&] {
    Dimensions order(sizes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    return ArrayShape(type, sizes, order);
  };
  const Literal from = PatternLiteral(any_layout(), seed);
  const Literal to = Must(from.Relayout(any_layout()));
  for (int64_t element = 0; element < from.shape().element_count(); ++element) {
    Dimensions position;
    int64_t rest = element;
    for (const int64_t size : sizes) position.push_back(std::exchange(rest, rest / size) % size);
    RC_ASSERT(
        std::ranges::equal(from.bytes().subspan(OffsetOf(from.shape(), position), ByteWidth(type)),
                           to.bytes().subspan(OffsetOf(to.shape(), position), ByteWidth(type))));
  }
}

// Large enough to be written past the cache, and with edges that fill no tile or cache line.
TEST(RelayoutTest, TransposesLargeMatrices) {
  for (const Dimensions& sizes : {Dimensions{2052, 4112}, {3001, 2999}}) {
    const Literal by_rows = Must(Literal::Create(Must(Shape::Array(PrimitiveType::kU32, sizes))));
    std::iota(by_rows.data<uint32_t>().begin(), by_rows.data<uint32_t>().end(), 0);
    const Literal by_columns = Must(
        by_rows.Relayout(Must(Shape::Array(PrimitiveType::kU32, sizes, Layout::ColumnMajor(2)))));
    const uint32_t* element = by_columns.data<uint32_t>().data();
    int64_t wrong = 0;
    for (int64_t column = 0, rows = sizes[0], columns = sizes[1]; column < columns; ++column) {
      for (int64_t row = 0; row < rows; ++row)
        wrong += *element++ != row * columns + column ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0);
    EXPECT_EQ(std::memcmp(Must(by_columns.Relayout(by_rows.shape())).bytes().data(),
                          by_rows.bytes().data(), by_rows.bytes().size()),
              0);
  }
}

}  // namespace
}  // namespace xla_dev

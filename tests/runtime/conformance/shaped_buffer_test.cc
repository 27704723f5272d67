#include "tests/support/device_test.h"

namespace xla_dev {
namespace {

class ShapedBufferTest : public DeviceTest {
 protected:
  ScopedShapedBuffer Allocate() {
    return Must(backend().transfer_manager().AllocateScopedShapedBuffer(shape_, allocator()));
  }
  int64_t live() { return allocator().stats().live_blocks; }

  const Shape leaf_ = ArrayShape(PrimitiveType::kF32, {3});
  const Shape shape_ = Shape::Tuple({leaf_, Shape::Tuple({leaf_, leaf_, leaf_})});
};

TEST_F(ShapedBufferTest, HasARegionForEveryNodeAndItsTuplesAreTablesOfAddresses) {
  const ScopedShapedBuffer buffer = Allocate();
  EXPECT_EQ(buffer.ordinal(), 0);
  EXPECT_EQ(buffer.host_shape(), shape_);
  EXPECT_EQ(buffer.device_shape(), shape_);
  EXPECT_EQ(buffer.regions().size(), 6U);
  EXPECT_ERROR(buffer.region({0, 0}), kInvalidArgument);

  ASSERT_OK(backend().transfer_manager().TransferLiteralToDevice(
      NewStream(), PatternLiteral(shape_, 1), buffer));
  for (const ShapeIndex& tuple : {ShapeIndex{}, ShapeIndex{1}}) {
    const Words table = Read(Must(buffer.region(tuple)));
    ASSERT_EQ(table.size(), tuple.empty() ? 4U : 6U);
    for (size_t i = 0; i < table.size() / 2; ++i) {
      ShapeIndex child = tuple;
      child.push_back(static_cast<int64_t>(i));
      EXPECT_EQ(table[2 * i] | uint64_t{table[2 * i + 1]} << 32,
                Must(buffer.region(child)).address);
    }
  }
}

TEST_F(ShapedBufferTest, MovingPassesOwnershipOn) {
  static_assert(!std::is_copy_constructible_v<ScopedShapedBuffer>);
  ScopedShapedBuffer first = Allocate();
  ScopedShapedBuffer second = Allocate();
  const DeviceMemory root = first.root();
  second = std::move(first);
  EXPECT_EQ(second.root(), root);
  EXPECT_EQ(live(), 6);
}

TEST_F(ShapedBufferTest, ReleaseGivesUpOwnership) {
  const ShapedBuffer released = Allocate().release();
  EXPECT_EQ(live(), 6);
  const ScopedShapedBuffer adopted(released, allocator());
}

TEST_F(ShapedBufferTest, TakingASubtreeLeavesNulls) {
  std::optional<ScopedShapedBuffer> whole = Allocate();
  const DeviceMemory last = Must(whole->region({1, 2}));
  const ScopedShapedBuffer part = Must(whole->TakeSubTree({1}));
  EXPECT_EQ(Must(part.region({2})), last);
  EXPECT_TRUE(Must(whole->region({1})).is_null());
  EXPECT_TRUE(Must(whole->region({1, 2})).is_null());
  EXPECT_FALSE(Must(whole->region({0})).is_null());
  whole.reset();
  EXPECT_EQ(live(), 4);
}

TEST_F(ShapedBufferTest, ARegionThatStandsTwiceHasOneOwner) {
  std::optional<ScopedShapedBuffer> whole = Allocate();
  for (const size_t node : {3, 4}) {
    ASSERT_OK(allocator().Deallocate(whole->regions()[node]));
    whole->regions()[node] = whole->regions()[1];
  }
  const ScopedShapedBuffer part = Must(whole->TakeSubTree({1}));
  whole.reset();
  EXPECT_EQ(live(), 3);
}

}  // namespace
}  // namespace xla_dev

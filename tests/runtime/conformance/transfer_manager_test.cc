#include <random>

#include "tests/support/device_test.h"

namespace xla_dev {
namespace {

using enum PrimitiveType;

class TransferManagerTest : public DeviceTest {
 protected:
  TransferManager& transfers() { return backend().transfer_manager(); }
  ScopedShapedBuffer Allocate(const Shape& shape) {
    return Must(transfers().AllocateScopedShapedBuffer(shape, allocator()));
  }
};

class ColumnMajorDevice final : public TransferManager {
  Shape HostShapeToDeviceShape(const Shape& shape) const override {
    return Must(
        Shape::Array(shape.element_type(), shape.dimensions(), Layout::ColumnMajor(shape.rank())));
  }
};

// The same structure for the same `structure` seed, with layouts from `layouts`.
Shape RandomShape(std::mt19937& structure, std::mt19937& layouts, int depth) {
  if (depth > 0 && structure() % 2 == 0) {
    std::vector<Shape> elements(structure() % 4);
    for (Shape& element : elements) element = RandomShape(structure, layouts, depth - 1);
    return Shape::Tuple(elements);
  }
  Dimensions dimensions(structure() % 4);
  for (int64_t& size : dimensions) size = static_cast<int64_t>(structure() % 9);
  Dimensions order = Layout::RowMajor(dimensions.size()).minor_to_major();
  std::ranges::shuffle(order, layouts);
  return ArrayShape(static_cast<PrimitiveType>(structure() % 13), dimensions, order);
}

TEST_F(TransferManagerTest, SizesAreThoseOfElementsAndOfTables) {
  const Shape array = ArrayShape(kF64, {2, 3});
  EXPECT_EQ(transfers().HostShapeToDeviceShape(array), array);
  EXPECT_EQ(TransferManager::GetByteSizeRequirement(array), 48U);
  EXPECT_EQ(TransferManager::GetByteSizeRequirement(Shape::Tuple({array, array, array})),
            3 * sizeof(void*));
  EXPECT_EQ(TransferManager::GetByteSizeRequirement(Shape::Tuple({})), 0U);
}

TEST_F(TransferManagerTest, RoundTripsAreExactForAnyShapeAndLayouts) {
  Stream& stream = NewStream();
  std::mt19937 layouts(1);
  for (unsigned seed = 0; seed < 200; ++seed) {
    const auto variant = [&] {
      std::mt19937 structure(seed);
      return RandomShape(structure, layouts, 3);
    };
    const Literal source = PatternLiteral(variant(), seed);
    const ScopedShapedBuffer buffer = Allocate(variant());
    const Literal target = Must(Literal::Create(variant()));
    SCOPED_TRACE(source.shape().ToString() + " through " + buffer.device_shape().ToString());
    if (seed % 2 == 0) {
      ASSERT_OK(transfers().TransferLiteralToDevice(stream, source, buffer));
      ASSERT_OK(transfers().TransferLiteralFromDevice(stream, buffer, target));
    } else {
      const StatusFuture done;
      ASSERT_OK(transfers().TransferLiteralToDeviceAsync(stream, source, buffer));
      Must(transfers().TransferLiteralFromDeviceAsync(stream, buffer, target))
          .Then(done.Callback());
      ASSERT_OK(done.Await());
    }
    ASSERT_TRUE(SameBytes(target, Must(source.Relayout(target.shape()))));
  }
}

TEST_F(TransferManagerTest, NanPayloadsSurviveATransposition) {
  const Words bits = {0x7fa00001, 0xffc12345, 0x7f800001, 0x80000000};
  const Literal source = Must(Literal::Create(ArrayShape(kF32, {2, 2})));
  std::ranges::copy(bits, source.data<uint32_t>().begin());
  const ColumnMajorDevice device;
  const ScopedShapedBuffer buffer =
      Must(device.AllocateScopedShapedBuffer(source.shape(), allocator()));
  EXPECT_EQ(buffer.device_shape().ToString(), "f32[2,2]{0,1}");

  Stream& stream = NewStream();
  ASSERT_OK(device.TransferLiteralToDevice(stream, source, buffer));
  EXPECT_THAT(Read(buffer.root()), testing::ElementsAre(bits[0], bits[2], bits[1], bits[3]));
  EXPECT_TRUE(SameBytes(Must(device.TransferLiteralFromDevice(stream, buffer)), source));
}

TEST_F(TransferManagerTest, RefusesWhatDoesNotFitWithoutHarmingTheStream) {
  Stream& stream = NewStream();
  const Shape shape = ArrayShape(kF32, {4});
  const Literal literal = PatternLiteral(shape, 1);
  EXPECT_ERROR(
      transfers().TransferLiteralToDevice(stream, literal, Allocate(ArrayShape(kS32, {4}))),
      kInvalidArgument, "f32[4]{0} does not fit a buffer of shape s32[4]{0}");
  ShapedBuffer elsewhere(shape, shape, 1);
  EXPECT_ERROR(transfers().TransferLiteralToDevice(stream, literal, elsewhere), kInvalidArgument,
               "on device 1");
  ShapedBuffer cramped(shape, shape, 0);
  cramped.regions()[0] = DeviceWords({1, 2});
  EXPECT_ERROR(transfers().TransferLiteralToDevice(stream, literal, cramped), kInvalidArgument,
               "region has 8");
  EXPECT_ERROR(transfers().TransferLiteralFromDevice(stream, cramped), kInvalidArgument);
  EXPECT_OK(stream.BlockHostUntilDone());
}

TEST_F(TransferManagerTest, AnUploadKeepsItsSourceAndTemporariesAlive) {
  const Shape on_host =
      Shape::Tuple({ArrayShape(kU32, {300, 200}, {0, 1}), ArrayShape(kU8, {5000})});
  const Shape on_device = Shape::Tuple({ArrayShape(kU32, {300, 200}), ArrayShape(kU8, {5000})});
  const ScopedShapedBuffer buffer = Allocate(on_device);
  Stream& stream = NewStream();
  // Slow work in place of a gate, since a copy from pageable memory may wait for its stream.
  ASSERT_OK(LaunchMix(stream, DeviceWords({1}), DeviceWords({0}), 2'000'000));
  ASSERT_OK(transfers().TransferLiteralToDeviceAsync(stream, PatternLiteral(on_host, 1), buffer));
  const Literal scribble = PatternLiteral(on_host, 2);  // Likely to take any memory that was freed.
  EXPECT_TRUE(SameBytes(Must(transfers().TransferLiteralFromDevice(stream, buffer)),
                        Must(PatternLiteral(on_host, 1).Relayout(on_device))));
}

TEST_F(TransferManagerTest, ADownloadFollowsEarlierWorkAndItsBufferMayBeFreedAtOnce) {
  const Shape shape = ArrayShape(kU32, {2});
  const auto host = PinnedWords({0, 0});
  const Bytes bytes = std::as_writable_bytes(host);
  std::optional<ScopedShapedBuffer> buffer = Allocate(shape);
  const DeviceMemory memory = buffer->root();
  Stream& stream = NewStream();
  const StatusFuture done;
  Gate gate(stream);
  ASSERT_OK(LaunchFill(stream, memory, 8));
  Must(transfers().TransferLiteralFromDeviceAsync(stream, *buffer,
                                                  Must(Literal::Borrow(shape, {&bytes, 1}))))
      .Then(done.Callback());
  buffer.reset();
  EXPECT_NE(Allocate(shape).root(), memory);
  gate.Open();
  ASSERT_OK(done.Await());
  EXPECT_EQ(host[1], 8U);
}

TEST_F(TransferManagerTest, TransfersOnAFailedStreamReportIt) {
  const Literal literal = PatternLiteral(ArrayShape(kU8, {9}), 1);
  const ScopedShapedBuffer buffer = Allocate(literal.shape());
  Stream& stream = NewStream();
  FailNow(stream);
  EXPECT_EQ(transfers().TransferLiteralToDevice(stream, literal, buffer), stream.status());
  const StatusFuture done;
  PendingTransfer pending =
      Must(transfers().TransferLiteralFromDeviceAsync(stream, buffer, literal));
  EXPECT_EQ(pending.copied().Await(), stream.status());
  std::move(pending).Then(done.Callback());
  EXPECT_EQ(done.Await(), stream.status());
}

TEST_F(TransferManagerTest, InfeedOutfeedAndResetAreUnimplemented) {
  const Literal literal = PatternLiteral(ArrayShape(kU8, {1}), 1);
  EXPECT_ERROR(transfers().TransferLiteralToInfeed(executor(), literal), kUnimplemented);
  EXPECT_ERROR(transfers().TransferLiteralFromOutfeed(executor(), literal), kUnimplemented);
  EXPECT_ERROR(transfers().ResetDevice(executor()), kUnimplemented);
}

}  // namespace
}  // namespace xla_dev

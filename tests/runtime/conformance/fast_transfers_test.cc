#include "xla_dev/runtime/fast_transfers.h"

#include "tests/support/device_test.h"

namespace xla_dev {
namespace {

class FastTransfersTest : public DeviceTest {
 protected:
  static Shape BytesShape(size_t size) {
    return ArrayShape(PrimitiveType::kU8, {static_cast<int64_t>(size)});
  }

  // Each way is checked against the plain transfer, so that two mistakes cannot cancel.
  void ExpectSameAsPlain(const Shape& shape, int threads) {
    const TransferManager& plain = backend().transfer_manager();
    const auto fast = Must(FastTransfers::Create(executor(), threads));
    const ScopedShapedBuffer buffer = Must(plain.AllocateScopedShapedBuffer(shape, allocator()));
    Stream& stream = NewStream();
    const Literal up = PatternLiteral(shape, 1);
    ASSERT_OK(fast->TransferLiteralToDevice(stream, up, buffer));
    EXPECT_TRUE(SameBytes(Must(plain.TransferLiteralFromDevice(stream, buffer)), up));

    const Literal down = PatternLiteral(shape, 2);
    ASSERT_OK(plain.TransferLiteralToDevice(stream, down, buffer));
    ASSERT_OK(fast->TransferLiteralFromDevice(stream, buffer, up));
    EXPECT_TRUE(SameBytes(up, down));
  }
};

TEST_F(FastTransfersTest, LargeArraysGoThroughTheRingWhole) {
  for (const int threads : {1, 3}) {
    for (const size_t size : {2 * FastTransfers::kChunk, 7 * FastTransfers::kChunk + 5})
      ExpectSameAsPlain(BytesShape(size), threads);
  }
}

TEST_F(FastTransfersTest, GathersSmallArraysOfAnySizeAmongLargeOnes) {
  const Shape small = Shape::Tuple(
      {BytesShape(1), BytesShape(0), BytesShape(13), BytesShape(FastTransfers::kLargestGathered)});
  ExpectSameAsPlain(Shape::Tuple({small, BytesShape(FastTransfers::kLargestGathered + 1), small,
                                  BytesShape(2 * FastTransfers::kChunk)}),
                    2);
  ExpectSameAsPlain(Shape::Tuple(std::vector(200, small)), 2);  // More than one parcel holds.
}

TEST_F(FastTransfersTest, GivesAFailedStreamsErrorAndStaysUsable) {
  const Shape shape = BytesShape(3 * FastTransfers::kChunk);
  const auto fast = Must(FastTransfers::Create(executor()));
  const ScopedShapedBuffer buffer =
      Must(backend().transfer_manager().AllocateScopedShapedBuffer(shape, allocator()));
  Stream& failed = NewStream();
  FailNow(failed);
  EXPECT_ERROR(fast->TransferLiteralToDevice(failed, PatternLiteral(shape, 1), buffer),
               kInvalidArgument);
  EXPECT_OK(fast->TransferLiteralToDevice(NewStream(), PatternLiteral(shape, 1), buffer));
}

}  // namespace
}  // namespace xla_dev

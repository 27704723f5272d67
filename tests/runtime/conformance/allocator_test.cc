#include "tests/support/device_test.h"

namespace xla_dev {
namespace {

using AllocatorTest = DeviceTest;
using testing::Each;

TEST_F(AllocatorTest, SteadyWorkCallsNoDriver) {
  for (size_t i = 0; i < 100; ++i) {
    const DeviceMemory memory = Must(allocator().Allocate(8000 + i));
    EXPECT_EQ(memory.size, 8000 + i);
    ASSERT_OK(allocator().Deallocate(memory));
  }
  EXPECT_EQ(allocator().stats().driver_allocations, 1);
}

TEST_F(AllocatorTest, RefusesWhatMakesNoSense) {
  EXPECT_TRUE(Must(allocator().Allocate(0)).is_null());
  EXPECT_OK(allocator().Deallocate(DeviceMemory()));
  EXPECT_ERROR(allocator().Allocate(SIZE_MAX), kResourceExhausted);
  const DeviceMemory memory = Must(allocator().Allocate(4));
  EXPECT_OK(allocator().Deallocate(memory));
  EXPECT_ERROR(allocator().Deallocate(memory), kInvalidArgument, "not a live allocation");
}

TEST_F(AllocatorTest, BusyMemoryIsNotReusedUntilEveryStreamIsDone) {
  Stream& slow = NewStream();
  Stream& quick = NewStream();
  const DeviceMemory busy = Must(allocator().Allocate(1024));
  const DeviceMemory spare = Must(allocator().Allocate(1024));
  ASSERT_OK(allocator().Deallocate(spare));
  ASSERT_OK(LaunchFill(quick, busy, 0));
  allocator().RecordUse(busy, quick.RecordEvent());
  ASSERT_OK(quick.BlockHostUntilDone());
  Gate gate(slow);
  ASSERT_OK(LaunchFill(slow, busy, 1));
  allocator().RecordUse(busy, slow.RecordEvent());
  ASSERT_OK(allocator().Deallocate(busy));

  const std::vector others = {Must(allocator().Allocate(1024, &quick)),
                              Must(allocator().Allocate(1024, &quick))};
  for (const DeviceMemory other : others) ASSERT_OK(LaunchFill(quick, other, 2));
  ASSERT_OK(quick.BlockHostUntilDone());
  gate.Open();
  ASSERT_OK(slow.BlockHostUntilDone());
  for (const DeviceMemory other : others) EXPECT_THAT(Read(other), Each(2));

  EXPECT_EQ(Must(allocator().Allocate(1024)), busy);
  for (const DeviceMemory memory : {busy, others[0], others[1]}) {
    ASSERT_OK(allocator().Deallocate(memory));
  }
}

TEST_F(AllocatorTest, AStreamMayReuseWhatOnlyItIsUsingAndTheUseIsRemembered) {
  CachingAllocator small(executor(), 1024);
  Stream& stream = NewStream();
  const DeviceMemory memory = Must(small.Allocate(1024));
  const Event early = stream.RecordEvent();
  const Gate gate(stream);
  small.RecordUse(memory, stream.RecordEvent());
  small.RecordUse(memory, early);  // As a slower thread might.
  ASSERT_OK(early.Await());
  ASSERT_OK(small.Deallocate(memory));

  EXPECT_EQ(Must(small.Allocate(1024, &stream)), memory);
  ASSERT_OK(small.Deallocate(memory));
  EXPECT_ERROR(small.Allocate(1024), kResourceExhausted);
}

TEST_F(AllocatorTest, ReclaimsFinishedFreesOfOtherSizesBeforeFailing) {
  CachingAllocator small(executor(), 4096);
  Stream& stream = NewStream();
  const DeviceMemory memory = Must(small.Allocate(3072));
  ASSERT_OK(LaunchFill(stream, memory, 0));
  small.RecordUse(memory, stream.RecordEvent());
  stream.OnCompletion([&](const absl::Status&) { EXPECT_OK(small.Deallocate(memory)); });
  ASSERT_OK(stream.BlockHostUntilDone());
  EXPECT_OK(small.Allocate(4096));
  EXPECT_ERROR(small.Allocate(1), kResourceExhausted, "limit");
}

TEST_F(AllocatorTest, MemoryOfAFailedStreamComesBack) {
  Stream& stream = NewStream();
  const DeviceMemory memory = Must(allocator().Allocate(256));
  FailNow(stream);
  allocator().RecordUse(memory, stream.RecordEvent());
  ASSERT_OK(allocator().Deallocate(memory));
  EXPECT_FALSE(stream.BlockHostUntilDone().ok());
  allocator().ReleaseCache();
  EXPECT_EQ(allocator().stats().reserved_bytes, 0U);
}

}  // namespace
}  // namespace xla_dev

#include <thread>

#include "tests/support/device_test.h"

namespace xla_dev {
namespace {

using StreamTest = DeviceTest;
using testing::ElementsAre;

TEST_F(StreamTest, EachOrdinalHasOneExecutor) {
  EXPECT_EQ(Must(platform().ExecutorForDevice(0)), &executor());
  EXPECT_ERROR(platform().ExecutorForDevice(-1), kInvalidArgument, "valid range is 0 to");
  EXPECT_ERROR(platform().ExecutorForDevice(platform().device_count()), kInvalidArgument);
}

TEST_F(StreamTest, RunsWorkInOrder) {
  const DeviceMemory a = DeviceWords({0, 0});
  const DeviceMemory b = DeviceWords({0, 0});
  const auto source = PinnedWords({5, 6});
  const auto target = PinnedWords({0, 0});
  Stream& stream = NewStream();
  ASSERT_OK(stream.CopyToDevice(std::as_bytes(source), a));
  ASSERT_OK(LaunchStep(stream, a));
  ASSERT_OK(stream.CopyOnDevice(a, b));
  ASSERT_OK(LaunchFill(stream, a, 9));
  ASSERT_OK(stream.CopyToHost(b, std::as_writable_bytes(target)));
  ASSERT_OK(stream.BlockHostUntilDone());
  EXPECT_EQ(target[0], 5 * kMultiplier + kIncrement);
  EXPECT_EQ(target[1], 6U);
  EXPECT_THAT(Read(a), ElementsAre(9, 9));
}

TEST_F(StreamTest, AStalledStreamDoesNotHoldUpAnother) {
  const DeviceMemory word = DeviceWords({0});
  Stream& stalled = NewStream();
  Stream& other = NewStream();
  const Gate gate(stalled);
  const Event behind_gate = stalled.RecordEvent();
  ASSERT_OK(LaunchFill(other, word, 7));
  ASSERT_OK(other.BlockHostUntilDone());
  EXPECT_FALSE(behind_gate.Poll().has_value());
}

TEST_F(StreamTest, TakesWorkFromManyThreadsAndLosesNone) {
  constexpr int kThreads = 4;
  constexpr int kEach = 2000;
  const DeviceMemory word = DeviceWords({1});
  Stream& stream = NewStream();
  {
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < kEach; ++i) {
          ASSERT_OK(LaunchStep(stream, word));
          if (i % 97 == 0) {
            ASSERT_OK(stream.BlockHostUntilDone());
          }
        }
      });
    }
  }
  ASSERT_OK(stream.BlockHostUntilDone());
  EXPECT_THAT(Read(word), ElementsAre(Steps(uint64_t{kThreads} * kEach)(1)));
}

TEST_F(StreamTest, ManyMoreStreamsThanCoresHandOverInARing) {
  constexpr int kStreams = 48;
  constexpr int kLaps = 20;
  const DeviceMemory word = DeviceWords({1});
  std::vector<Stream*> ring(kStreams);
  for (Stream*& stream : ring) stream = &NewStream();
  Event last;
  for (int i = 0; i < kStreams * kLaps; ++i) {
    Stream& stream = *ring[i % kStreams];
    ASSERT_OK(stream.WaitFor(last));
    ASSERT_OK(LaunchStep(stream, word));
    last = stream.RecordEvent();
  }
  ASSERT_OK(last.Await());
  EXPECT_THAT(Read(word), ElementsAre(Steps(uint64_t{kStreams} * kLaps)(1)));
}

TEST_F(StreamTest, BlockingWaitsUntilClosuresAreDestroyed) {
  Stream& stream = NewStream();
  for (int i = 0; i < 200; ++i) {
    const auto token = std::make_shared<int>();
    ASSERT_OK(stream.Callback([token](const absl::Status& status) { return status; }));
    ASSERT_OK(stream.BlockHostUntilDone());
    ASSERT_EQ(token.use_count(), 1);
  }
}

TEST_F(StreamTest, ARejectedLaunchFailsTheStreamForGood) {
  const DeviceMemory word = DeviceWords({1});
  Stream& stream = NewStream();
  ASSERT_OK(LaunchFill(stream, word, 2));
  FailNow(stream);
  const absl::Status first = stream.status();
  EXPECT_EQ(LaunchFill(stream, word, 3), first);
  EXPECT_EQ(stream.CopyOnDevice(word, word), first);
  ASSERT_OK(stream.Callback([](const absl::Status&) { return DataLoss("a second error"); }));
  EXPECT_EQ(stream.BlockHostUntilDone(), first);
  EXPECT_THAT(Read(word), ElementsAre(2));  // Drained, and nothing after the failure ran.

  Stream& fresh = NewStream();
  ASSERT_OK(LaunchFill(fresh, word, 4));
  ASSERT_OK(fresh.BlockHostUntilDone());
  EXPECT_THAT(Read(word), ElementsAre(4));
}

TEST_F(StreamTest, OnlyCompletionsBehindAFailureReportIt) {
  Stream& stream = NewStream();
  const StatusFuture before;
  const StatusFuture behind;
  stream.OnCompletion(before.Callback());
  Gate gate(stream, DataLoss("late"));
  stream.OnCompletion(behind.Callback());
  gate.Open();
  EXPECT_ERROR(behind.Await(), kDataLoss, "late");
  EXPECT_OK(before.Await());
}

TEST_F(StreamTest, RefusesCopiesThatDoNotFit) {
  const DeviceMemory pair = DeviceWords({1, 2, 3});
  const auto host = PinnedWords({0, 0, 0, 0});
  EXPECT_ERROR(NewStream().CopyToDevice(std::as_bytes(host), pair), kInvalidArgument, "16 bytes");
  EXPECT_ERROR(NewStream().CopyToHost(pair, std::as_writable_bytes(host)), kInvalidArgument);
  EXPECT_ERROR(NewStream().CopyToDevice(std::as_bytes(host), DeviceMemory()), kInvalidArgument);
  EXPECT_ERROR(NewStream().CopyOnDevice(pair, pair.Slice(4, 100)), kInvalidArgument);
  EXPECT_ERROR(NewStream().CopyOnDevice(pair.Slice(0, 8), pair.Slice(4, 8)), kInvalidArgument,
               "overlap");
  EXPECT_OK(NewStream().CopyToDevice({}, DeviceMemory()));
}

TEST_F(StreamTest, RefusesLaunchesThatDoNotFit) {
  const Kernel& fill = *Must(executor().GetKernel(FixedKernel::kFill));
  const std::vector<uint64_t> arguments = {DeviceWords({0}).address, 1, 0};
  EXPECT_ERROR(NewStream().Launch(fill, {}, std::span(arguments).first(2)), kInvalidArgument,
               "takes 3");
  EXPECT_ERROR(NewStream().Launch(fill, {0, 1}, arguments), kInvalidArgument);
  if (backend().ordinals().size() < 2) return;
  EXPECT_ERROR(NewStream(1).Launch(fill, {}, arguments), kInvalidArgument, "another device");
}

TEST_F(StreamTest, DestroyingAStreamDrainsIt) {
  const DeviceMemory word = DeviceWords({1});
  {
    const Stream::Ptr stream = Must(executor().CreateStream());
    for (int i = 0; i < 300; ++i) ASSERT_OK(LaunchStep(*stream, word));
  }
  EXPECT_THAT(Read(word), ElementsAre(Steps(300)(1)));
}

TEST_F(StreamTest, ARetiredStreamFinishesItsWorkAndGoes) {
  const DeviceMemory word = DeviceWords({1});
  const int64_t streams = executor().live_resources().streams;
  Stream::Ptr stream = Must(executor().CreateStream());
  Gate gate(*stream);
  ASSERT_OK(LaunchFill(*stream, word, 2));
  Stream::Retire(std::move(stream));
  gate.Open();
  ASSERT_OK(executor().Quiesce());
  EXPECT_EQ(executor().live_resources().streams, streams);
  EXPECT_THAT(Read(word), ElementsAre(2));
}

TEST_F(StreamTest, AnAllocationPastTheDevicesMemoryFailsAlone) {
  EXPECT_ERROR(executor().Allocate(2 * executor().description().total_memory), kResourceExhausted);
  EXPECT_TRUE(Must(executor().Allocate(0)).is_null());
  EXPECT_THAT(Read(DeviceWords({3})), ElementsAre(3));
}

TEST_F(StreamTest, CopiesToAnotherDeviceWithOrWithoutPeerAccess) {
  const DeviceMemory source = DeviceWords({1, 2, 3});
  EXPECT_ERROR(NewStream().CopyToPeer(source, executor(), source), kInvalidArgument,
               "another device");
  if (backend().ordinals().size() < 2) GTEST_SKIP() << "needs two devices";

  StreamExecutor& peer = *Must(backend().stream_executor(1));
  const DeviceMemory there = Must(peer.Allocate(source.size));
  Stream& out = NewStream(0);
  Stream& back = NewStream(1);
  for (int round = 0; round < 3; ++round) {
    const DeviceMemory target = DeviceWords({0, 0, 0});
    EXPECT_OK(out.CopyToPeer(source, peer, there));
    EXPECT_OK(back.WaitFor(out));
    EXPECT_OK(back.CopyToPeer(there, executor(), target));
    EXPECT_OK(back.BlockHostUntilDone());
    EXPECT_EQ(Read(target), (Words{1, 2, 3}));
    EXPECT_OK(executor().EnablePeerAccess(peer));
  }
  peer.Deallocate(there);
}

}  // namespace
}  // namespace xla_dev

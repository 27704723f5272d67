#include <thread>

#include "tests/support/device_test.h"

namespace xla_dev {
namespace {

using CallbackTest = DeviceTest;
using testing::Each;
using testing::ElementsAre;

TEST_F(CallbackTest, RunsAfterEarlierWorkAndBeforeLaterWork) {
  const DeviceMemory word = DeviceWords({4});
  const auto host = PinnedWords({0});
  Stream& stream = NewStream();
  ASSERT_OK(stream.CopyToHost(word, std::as_writable_bytes(host)));
  ASSERT_OK(stream.Callback([&](const absl::Status& status) {
    host[0] *= 10;
    return status;
  }));
  ASSERT_OK(stream.CopyToDevice(std::as_bytes(host), word));
  ASSERT_OK(stream.BlockHostUntilDone());
  EXPECT_THAT(Read(word), ElementsAre(40));
}

TEST_F(CallbackTest, RunsOnceEvenOnAFailedStreamAndIsToldSo) {
  Stream& stream = NewStream();
  std::vector<absl::Status> seen;
  const auto listen = [&](const absl::Status& status) {
    seen.push_back(status);
    return absl::OkStatus();
  };
  ASSERT_OK(stream.Callback(listen));
  Gate gate(stream, DataLoss("injected"));
  ASSERT_OK(stream.Callback(listen));
  gate.Open();
  EXPECT_EQ(stream.BlockHostUntilDone(), DataLoss("injected"));
  ASSERT_OK(stream.Callback(listen));
  EXPECT_EQ(stream.BlockHostUntilDone(), DataLoss("injected"));
  EXPECT_THAT(seen, ElementsAre(absl::OkStatus(), DataLoss("injected"), DataLoss("injected")));
}

TEST_F(CallbackTest, MayNotUseTheDeviceOrBlock) {
  const DeviceMemory word = DeviceWords({1});
  Stream& stream = NewStream();
  Stream& other = NewStream();
  const Event event = other.RecordEvent();
  const StatusFuture completion;
  std::vector<absl::StatusCode> codes;
  ASSERT_OK(stream.Callback([&](const absl::Status& status) {
    for (const absl::Status& attempt :
         {stream.BlockHostUntilDone(), other.BlockHostUntilDone(), LaunchStep(other, word),
          other.CopyOnDevice(word, word), other.WaitFor(event), other.WaitFor(stream),
          event.Await(), other.Callback([](const absl::Status& same) { return same; }),
          executor().CreateStream().status(), executor().Allocate(4).status(),
          executor().AllocatePinned(4).status(), allocator().Allocate(4).status(),
          executor().AwaitCompletions()}) {
      codes.push_back(attempt.code());
    }
    other.OnCompletion(completion.Callback());
    return status;
  }));
  ASSERT_OK(stream.BlockHostUntilDone());
  EXPECT_THAT(codes, Each(absl::StatusCode::kFailedPrecondition));
  EXPECT_ERROR(completion.Await(), kFailedPrecondition);
  EXPECT_OK(other.BlockHostUntilDone());
}

TEST_F(CallbackTest, MayDropAnythingItHolds) {
  Stream& stream = NewStream();
  const ResourceCounts before = executor().live_resources();
  ASSERT_OK(stream.Callback(
      [pinned = Must(executor().AllocatePinned(64)), owned = Must(executor().CreateStream()),
       event = stream.RecordEvent()](const absl::Status& status) { return status; }));
  ASSERT_OK(stream.BlockHostUntilDone());
  ASSERT_OK(executor().Quiesce());
  EXPECT_EQ(executor().live_resources(), before);
}

TEST_F(CallbackTest, ACompletionMayOwnItsStream) {
  for (int i = 0; i < 200; ++i) {
    Stream::Ptr owned = Must(executor().CreateStream());
    Stream& stream = *owned;
    const StatusFuture done;
    stream.OnCompletion(
        [kept = std::move(owned), tell = done.Callback()](absl::Status status) mutable {
          kept.reset();
          tell(std::move(status));
        });
    ASSERT_OK(done.Await());
  }
}

TEST_F(CallbackTest, ACompletionRunsOnAnotherThreadAndMayEnqueueButNotWait) {
  const DeviceMemory word = DeviceWords({1});
  Stream& stream = NewStream();
  std::thread::id callback_thread;
  ASSERT_OK(stream.Callback([&](const absl::Status& status) {
    callback_thread = std::this_thread::get_id();
    return status;
  }));
  const StatusFuture second;
  const std::thread::id caller = std::this_thread::get_id();
  stream.OnCompletion([&](const absl::Status&) {
    EXPECT_ERROR(stream.BlockHostUntilDone(), kFailedPrecondition);
    EXPECT_ERROR(stream.RecordEvent().Await(), kFailedPrecondition);
    EXPECT_OK(LaunchFill(stream, word, 2));
    EXPECT_NE(caller, std::this_thread::get_id());
    stream.OnCompletion(second.Callback());
  });
  ASSERT_OK(second.Await());
  EXPECT_NE(callback_thread, std::this_thread::get_id());
  EXPECT_THAT(Read(word), ElementsAre(2));
}

TEST_F(CallbackTest, NeitherTheStreamNorBlockingWaitsForACompletion) {
  const DeviceMemory word = DeviceWords({1});
  Stream& stream = NewStream();
  const StatusFuture release;
  bool finished = false;
  stream.OnCompletion([&](const absl::Status&) { finished = release.Await().ok(); });
  EXPECT_OK(LaunchStep(stream, word));
  EXPECT_OK(stream.BlockHostUntilDone());
  release.Callback()(absl::OkStatus());
  ASSERT_OK(executor().AwaitCompletions());
  EXPECT_TRUE(finished);
}

TEST_F(CallbackTest, AStalledStreamDelaysNoOtherStreamsCompletions) {
  Stream& stalled = NewStream();
  Stream& other = NewStream();
  const StatusFuture late;
  const StatusFuture early;
  Gate gate(stalled);
  stalled.OnCompletion(late.Callback());
  other.OnCompletion(early.Callback());
  EXPECT_OK(early.Await());
  EXPECT_FALSE(late.ready());
  gate.Open();
  EXPECT_OK(late.Await());
}

TEST_F(CallbackTest, CompletionsOfOneDeviceRunOneAtATime) {
  const DeviceMemory memory = DeviceWords(Words(1 << 18));
  std::atomic<int> running = 0;
  int finished = 0;
  std::vector<Stream*> streams(4);
  for (Stream*& stream : streams) stream = &NewStream();
  for (size_t i = 0; i < 100; ++i) {
    constexpr size_t kPart = 1 << 17;
    const size_t own = i % streams.size();
    ASSERT_OK(streams[own]->CopyOnDevice(memory.Slice(2 * own * kPart, kPart),
                                         memory.Slice((2 * own + 1) * kPart, kPart)));
    streams[own]->OnCompletion([&](const absl::Status&) {
      EXPECT_EQ(++running, 1);
      std::this_thread::yield();
      finished += 1;
      --running;
    });
  }
  ASSERT_OK(executor().Quiesce());
  for (Stream* stream : streams) ASSERT_OK(stream->BlockHostUntilDone());
  ASSERT_OK(executor().AwaitCompletions());
  EXPECT_EQ(finished, 100);
}

TEST_F(CallbackTest, CompletionsOfOneStreamKeepTheirOrder) {
  Stream& stream = NewStream();
  int next = 0;
  for (int i = 0; i < 500; ++i) {
    stream.OnCompletion([&next, i](const absl::Status&) { EXPECT_EQ(next++, i); });
  }
  ASSERT_OK(stream.BlockHostUntilDone());
  ASSERT_OK(executor().AwaitCompletions());
  EXPECT_EQ(next, 500);
}

}  // namespace
}  // namespace xla_dev

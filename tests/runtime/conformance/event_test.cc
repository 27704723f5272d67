#include "tests/support/device_test.h"
#include "xla_dev/backends/host/host_platform.h"

namespace xla_dev {
namespace {

using EventTest = DeviceTest;
using testing::ElementsAre;

TEST_F(EventTest, AnUnrecordedEventIsComplete) {
  const Event event;
  EXPECT_EQ(event.Poll(), absl::OkStatus());
  EXPECT_OK(event.Await());
  Stream& stream = NewStream();
  EXPECT_OK(stream.WaitFor(event));
  EXPECT_OK(stream.BlockHostUntilDone());
}

TEST_F(EventTest, AWaitOrdersTwoStreams) {
  const DeviceMemory word = DeviceWords({0});
  Stream& producer = NewStream();
  Stream& consumer = NewStream();
  Gate gate(producer);
  ASSERT_OK(LaunchFill(producer, word, 7));
  ASSERT_OK(consumer.WaitFor(producer));
  ASSERT_OK(LaunchStep(consumer, word));
  const Event consumed = consumer.RecordEvent();
  EXPECT_FALSE(consumed.Poll().has_value());
  gate.Open();
  ASSERT_OK(consumed.Await());
  EXPECT_THAT(Read(word), ElementsAre(Steps(1)(7)));
}

TEST_F(EventTest, AWaitCoversOnlyTheWorkCapturedByThen) {
  const DeviceMemory word = DeviceWords({0});
  Stream& producer = NewStream();
  Stream& by_event = NewStream();
  Stream& by_stream = NewStream();
  ASSERT_OK(LaunchFill(producer, word, 1));
  Event event = producer.RecordEvent();
  ASSERT_OK(by_event.WaitFor(event));
  ASSERT_OK(by_stream.WaitFor(producer));

  const Gate gate(producer);
  event = producer.RecordEvent();
  EXPECT_OK(by_event.BlockHostUntilDone());
  EXPECT_OK(by_stream.BlockHostUntilDone());
  EXPECT_FALSE(event.Poll().has_value());
}

TEST_F(EventTest, AnEventOnAFailedStreamCarriesTheError) {
  Stream& failed = NewStream();
  const Event before = failed.RecordEvent();
  FailNow(failed);
  const Event after = failed.RecordEvent();
  EXPECT_OK(before.Await());
  EXPECT_EQ(after.Await(), failed.status());

  Stream& waiter = NewStream();
  EXPECT_OK(waiter.WaitFor(before));
  EXPECT_EQ(waiter.WaitFor(after), failed.status());
  EXPECT_EQ(waiter.BlockHostUntilDone(), failed.status());
}

TEST_F(EventTest, AFailureThatComesLaterTravelsDownAChainOfWaits) {
  Stream& first = NewStream();
  Stream& second = NewStream();
  Stream& third = NewStream();
  Stream& bystander = NewStream();
  const Event healthy = first.RecordEvent();
  Gate gate(first, DataLoss("late"));
  const Event second_before_waiting = second.RecordEvent();
  ASSERT_OK(second.WaitFor(first));
  ASSERT_OK(third.WaitFor(second));
  gate.Open();

  EXPECT_ERROR(third.BlockHostUntilDone(), kDataLoss, "late");
  EXPECT_ERROR(second.status(), kDataLoss);
  EXPECT_OK(second_before_waiting.Await());
  EXPECT_OK(bystander.WaitFor(healthy));
  EXPECT_OK(bystander.BlockHostUntilDone());
}

TEST_F(EventTest, OrderAfterWaitsWithoutInheriting) {
  Stream& failing = NewStream();
  Stream& waiter = NewStream();
  Gate gate(failing, DataLoss("late"));
  ASSERT_OK(waiter.OrderAfter(failing.RecordEvent()));
  EXPECT_FALSE(waiter.RecordEvent().Poll().has_value());
  gate.Open();
  EXPECT_OK(waiter.BlockHostUntilDone());
  EXPECT_FALSE(failing.ok());
}

TEST_F(EventTest, AnEventOutlivesItsStream) {
  Event event;
  {
    const Stream::Ptr stream = Must(executor().CreateStream());
    FailNow(*stream);
    event = stream->RecordEvent();
  }
  EXPECT_ERROR(event.Await(), kInvalidArgument);
}

TEST_F(EventTest, AWaitMayCrossDevicesButNotPlatforms) {
  const std::unique_ptr<Platform> foreign = CreateHostPlatform();
  const Event far_away = Must(Must(foreign->ExecutorForDevice(0))->CreateStream())->RecordEvent();
  EXPECT_ERROR(NewStream().WaitFor(far_away), kInvalidArgument, "another platform");

  if (backend().ordinals().size() < 2) GTEST_SKIP() << "needs two devices";
  Stream& here = NewStream(0);
  Stream& there = NewStream(1);
  Gate gate(here);
  ASSERT_OK(there.WaitFor(here));
  EXPECT_FALSE(there.RecordEvent().Poll().has_value());
  gate.Open();
  EXPECT_OK(there.BlockHostUntilDone());
}

TEST_F(EventTest, TimedEventsMeasureTheWorkBetweenThem) {
  const Words words(1 << 20);
  const DeviceMemory device = DeviceWords(words);
  const auto host = PinnedWords(words);
  Stream& stream = NewStream();
  Gate gate(stream);
  const Event start = stream.RecordEvent(Timing::kOn);
  ASSERT_OK(stream.CopyToDevice(std::as_bytes(host), device));
  const Event end = stream.RecordEvent(Timing::kOn);
  const Event untimed = stream.RecordEvent();
  EXPECT_ERROR(end.ElapsedSince(start), kFailedPrecondition, "not complete");
  gate.Open();
  ASSERT_OK(untimed.Await());
  EXPECT_GT(Must(end.ElapsedSince(start)), 0);
  EXPECT_ERROR(untimed.ElapsedSince(start), kInvalidArgument, "not timed");
  EXPECT_ERROR(end.ElapsedSince(Event()), kInvalidArgument);
}

}  // namespace
}  // namespace xla_dev

#include "xla_dev/stream_executor/tracer.h"

#include "tests/support/device_test.h"

namespace xla_dev {
namespace {

using TracerTest = DeviceTest;

std::vector<std::string> KindsIn(const Timeline& timeline) {
  std::vector<std::string> kinds;
  for (const Timeline::Span& span : timeline.spans) kinds.push_back(span.kind);
  return kinds;
}

TEST_F(TracerTest, RecordsEachStreamsOperationsAndWhatTheyWaitedFor) {
  Stream& producer = NewStream();
  Stream& consumer = NewStream();
  const std::span<uint32_t> host = PinnedWords({1, 2, 3, 4});
  const DeviceMemory device = DeviceWords({0, 0, 0, 0});
  const auto tracer = Must(Tracer::Create(executor(), 10));
  tracer->Resume();
  ASSERT_OK(producer.CopyToDevice(std::as_bytes(host), device));
  const Event uploaded = producer.RecordEvent();
  ASSERT_OK(producer.Callback([](const absl::Status& status) { return status; }));
  ASSERT_OK(consumer.WaitFor(uploaded));
  ASSERT_OK(LaunchFill(consumer, device, 7));
  ASSERT_OK(consumer.CopyToHost(device, std::as_writable_bytes(host)));

  const Timeline timeline = Must(tracer->Finish());
  ASSERT_THAT(KindsIn(timeline), testing::ElementsAre("upload", "callback", "kernel", "download"));
  const std::vector<Timeline::Span>& spans = timeline.spans;
  EXPECT_EQ(spans[0].bytes, 16);
  EXPECT_EQ(spans[0].start, 0);
  EXPECT_EQ(std::vector({spans[0].stream, spans[1].stream, spans[2].stream, spans[3].stream}),
            std::vector({1, 1, 2, 2}));
  EXPECT_EQ(spans[2].awaited, std::vector<size_t>{0});
  EXPECT_TRUE(spans[3].awaited.empty());
  EXPECT_GE(spans[2].start, spans[0].end);
  EXPECT_GE(spans[3].start, spans[2].end);
  EXPECT_EQ(host[3], 7);
}

TEST_F(TracerTest, KeepsToItsLimitAndRecordsNothingWhilePaused) {
  Stream& stream = NewStream();
  const DeviceMemory device = DeviceWords({0});
  const auto tracer = Must(Tracer::Create(executor(), 3));
  ASSERT_OK(LaunchFill(stream, device, 1));
  tracer->Resume();
  for (uint32_t i = 0; i < 5; ++i) ASSERT_OK(LaunchFill(stream, device, i));
  tracer->Pause();
  ASSERT_OK(LaunchFill(stream, device, 9));

  const Timeline timeline = Must(tracer->Finish());
  EXPECT_EQ(timeline.spans.size(), 3);
  EXPECT_EQ(timeline.dropped, 2);
  ASSERT_OK(stream.BlockHostUntilDone());
  EXPECT_EQ(Read(device), Words{9});
}

TEST_F(TracerTest, LeavesOutWhatAFailedStreamRefused) {
  Stream& stream = NewStream();
  const DeviceMemory device = DeviceWords({0});
  const auto tracer = Must(Tracer::Create(executor(), 10));
  tracer->Resume();
  ASSERT_OK(LaunchFill(stream, device, 1));
  EXPECT_FALSE(LaunchOversized(stream).ok());
  EXPECT_FALSE(LaunchFill(stream, device, 2).ok());
  EXPECT_THAT(KindsIn(Must(tracer->Finish())), testing::ElementsAre("kernel"));
}

}  // namespace
}  // namespace xla_dev

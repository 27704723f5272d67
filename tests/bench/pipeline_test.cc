#include "scenarios/bench/shared/pipeline.h"

#include "scenarios/bench/shared/step_counters.h"
#include "tests/support/device_test.h"

namespace xla_dev::bench {
namespace {

using PipelineTest = XlaDeviceTest;

TEST_F(PipelineTest, VerifiesStepsOfAnyProportions) {
  const auto device = MakeDevice({.stream_mode = StreamMode::kMulti});
  for (const int64_t upload : {4, 40, 4096, 20004}) {
    for (const int64_t download : {4, 40, 4096, 20004, 50000}) {
      SCOPED_TRACE(fmt::format("{} up, {} down", upload, download));
      const Slots slots = Must(AllocateSlots(*device, upload, download));
      Pipeline pipeline(*device, slots, 12345, Pattern(upload + download));
      ASSERT_OK(pipeline.SubmitMany(10));
      pipeline.Drain();
      EXPECT_OK(pipeline.FirstFailure());
      EXPECT_OK(pipeline.Verify());
    }
  }
}

TEST_F(PipelineTest, WrongInputToAnyOneChunkIsCaught) {
  const auto device = MakeDevice({.stream_mode = StreamMode::kMulti});
  const Slots slots = Must(AllocateSlots(*device, 65536, 4096));
  for (int victim = 0; victim < 8; ++victim) {
    Pipeline pipeline(*device, slots, 0, Pattern(victim));
    const DeviceMemory input =
        Must(DeviceMemoryFromTensor(slots[victim % kChunksInFlight].device_input));
    ASSERT_OK(pipeline.SubmitMany(victim));
    ASSERT_OK(pipeline.Submit({.before_kernel = [&](Stream& stream) {
      EXPECT_OK(LaunchStep(stream, input.Slice(1000, 4)));
    }}));
    ASSERT_OK(pipeline.SubmitMany(7 - victim));
    pipeline.Drain();
    EXPECT_ERROR(pipeline.Verify(), kDataLoss, fmt::format("chunk {}'s", victim));
  }
}

TEST_F(PipelineTest, AKernelThatNeverRanIsCaught) {
  GroupContext group(backend(), nullptr);
  const auto counters = Must(StepCounters::Create(group, 2));
  ASSERT_OK(counters->Reset(Pattern(1)));
  Stream& stream = NewStream();
  ASSERT_OK(counters->Advance(stream, 1));
  ASSERT_OK(stream.BlockHostUntilDone());
  EXPECT_OK(counters->Verify());
  FailNow(stream);
  counters->Advance(stream, 1).IgnoreError();
  EXPECT_ERROR(counters->Verify(), kDataLoss, "after 2 kernels");
}

}  // namespace
}  // namespace xla_dev::bench

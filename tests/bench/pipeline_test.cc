#include "scenarios/bench/shared/mix_step.h"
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
      MixStep step(slots, 12345, Pattern(upload + download));
      Pipeline pipeline(*device, step);
      ASSERT_OK(pipeline.Submit(10));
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
    MixStep step(slots, 0, Pattern(victim));
    Pipeline pipeline(*device, step);
    const DeviceMemory input =
        Must(DeviceMemoryFromTensor(slots[victim % kChunksInFlight].device_input));
    ASSERT_OK(pipeline.Submit(victim));
    step.before_kernel = [&](Stream& stream) {
      EXPECT_OK(LaunchStep(stream, input.Slice(1000, 4)));
    };
    ASSERT_OK(pipeline.Submit(8 - victim));
    pipeline.Drain();
    EXPECT_ERROR(pipeline.Verify(), kDataLoss, fmt::format("chunk {}'s", victim));
  }
}

TEST_F(PipelineTest, AKernelThatNeverRanIsCaught) {
  RuntimeTestbed group(backend(), nullptr);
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

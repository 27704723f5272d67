#include <unistd.h>

#include "tests/runtime/cuda/in_fresh_process.h"
#include "tests/support/device_test.h"
#include "tests/support/scratch_folder.h"
#include "xla_dev/platforms/platforms.h"
#include "xla_dev/stream_executor/tensor_cores.h"

namespace xla_dev {
namespace {

absl::StatusOr<double> ReadGauge(Gauge gauge) {
  return Must(Must(OpenPlatform())->OpenMonitor(0))->Read(gauge);
}

double RiseOf(Gauge gauge) {
  const double first = Must(ReadGauge(gauge));
  return Must(ReadGauge(gauge)) - first;
}

TEST(GaugesTest, BlackwellCountsSuccessfulAndFailedRecoveriesApart) {
  WithFakeCuda("nvlink_mended", [] {
    EXPECT_GT(RiseOf(Gauge::kNvLinkMendedRecoveries), 0);
    EXPECT_EQ(RiseOf(Gauge::kNvLinkRecoveries), 0);
    EXPECT_EQ(RiseOf(Gauge::kNvLinkErrors), 0);
  });
  WithFakeCuda("nvlink_unmended", [] {
    EXPECT_EQ(RiseOf(Gauge::kNvLinkMendedRecoveries), 0);
    EXPECT_GT(RiseOf(Gauge::kNvLinkRecoveries), 0);
  });
}

TEST(GaugesTest, TheFailedRecoveryOfALinkThatIsDownCounts) {
  // Each of the card's four links has had one.
  WithFakeCuda("nvlink_mended,nvlink", [] {
    EXPECT_EQ(Must(ReadGauge(Gauge::kNvLinksUp)), 3);
    EXPECT_EQ(Must(ReadGauge(Gauge::kNvLinkRecoveries)), 4);
  });
}

TEST(GaugesTest, AnOlderDeviceCountsAllRecoveriesTogether) {
  WithFakeCuda("nvlink_errors", [] {
    EXPECT_EQ(Must(ReadGauge(Gauge::kNvLinkMendedRecoveries)), 0);
    EXPECT_GT(RiseOf(Gauge::kNvLinkRecoveries), 0);
  });
}

TEST(GaugesTest, ADriverWithoutTheResetFieldsIsTooOld) {
  WithFakeCuda("needs_reset,driver=550.54.15", [] {
    EXPECT_ERROR(ReadGauge(Gauge::kRecoveryAction), kUnavailable, "550.54.15 is too old");
  });
  WithFakeCuda("needs_reset,driver=560.35",
               [] { EXPECT_EQ(Must(ReadGauge(Gauge::kRecoveryAction)), 1); });
  WithFakeCuda("nvml=unsupported",
               [] { EXPECT_ERROR(ReadGauge(Gauge::kRecoveryAction), kUnimplemented); });
}

TEST(GaugesTest, TheFakesPowerFollowsTheLastSecondsProducts) {
  WithFakeCuda("power_by_load", [] {
    const ScratchFolder folder;
    ASSERT_EQ(chdir(folder.path().c_str()), 0);
    const auto platform = Must(OpenPlatform());
    const auto monitor = Must(platform->OpenMonitor(0));
    StreamExecutor& executor = *Must(platform->ExecutorForDevice(0));
    const auto cores = Must(dynamic_cast<HasTensorCores&>(executor).OpenTensorCores());
    const Stream::Ptr stream = Must(executor.CreateStream());
    constexpr size_t kSide = 64;
    const DeviceMemory factor = Must(executor.Allocate(kSide * kSide * sizeof(float)));
    const DeviceMemory product = Must(executor.Allocate(factor.size));
    const auto watts_after = [&](bool by_cublas) {
      EXPECT_OK(cores->Multiply(*stream, {TensorType::kTf32, factor, factor, product, 16, 16}));
      if (!by_cublas) {
        EXPECT_OK(LaunchMatrixProduct(*stream, factor, factor, product, kSide));
      }
      EXPECT_OK(stream->BlockHostUntilDone());
      return Must(monitor->Read(Gauge::kWatts));
    };

    EXPECT_EQ(Must(monitor->Read(Gauge::kWatts)), 60);
    const Nanos start = Now();
    while (watts_after(/*by_cublas=*/true) < 240) ASSERT_LT(Now() - start, 30 * kSecond);
    EXPECT_GT(Now() - start, 900 * kMillisecond);
    for (const Nanos held = Now(); Now() - held < 400 * kMillisecond;) watts_after(false);
    EXPECT_LT(Must(monitor->Read(Gauge::kWatts)), 225);
    executor.Deallocate(factor);
    executor.Deallocate(product);
  });
}

}  // namespace
}  // namespace xla_dev

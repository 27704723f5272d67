#include "tests/runtime/cuda/in_fresh_process.h"
#include "tests/support/device_test.h"
#include "xla_dev/base/units.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev {
namespace {

TEST(CudaFaultsTest, ADriverMakesCudaTheDefault) {
  WithFakeCuda("", [] { EXPECT_EQ(Must(OpenPlatform())->name(), "cuda"); });
}

TEST(CudaFaultsTest, ABrokenDriverIsAnErrorNotAReasonToUseTheHost) {
  WithFakeCuda("init=803", [] {
    EXPECT_ERROR(OpenPlatform(), kUnavailable, "SYSTEM_DRIVER_MISMATCH");
    EXPECT_ERROR(OpenPlatform("gpu"), kUnavailable, "SYSTEM_DRIVER_MISMATCH");
  });
}

TEST(CudaFaultsTest, AnUnusableFirstDeviceIsPassedOver) {
  WithFakeCuda("devices=2,unusable@0", [] {
    const auto platform = Must(OpenPlatform());
    const auto backend = Must(Backend::Create(*platform));
    EXPECT_EQ(backend->default_ordinal(), 1);
    EXPECT_ERROR(backend->stream_executor(0), kInvalidArgument, "DEVICE_UNAVAILABLE");
    EXPECT_OK(Must(backend->BorrowStream(1))->BlockHostUntilDone());
  });
}

TEST(CudaFaultsTest, AfterAStickyErrorEverythingCompletesOnceAndNothingRecovers) {
  WithFakeCuda("sticky", [] {
    const auto platform = Must(OpenPlatform());
    const auto backend = Must(Backend::Create(*platform));
    const auto device = Must(XlaDevice::Create(*backend, {.stream_mode = StreamMode::kMulti}));
    const auto context = Must(device->GetDeviceContext());
    Stream& stream = context->compute_stream();
    const Tensor output = Must(device->AllocateTensor(PrimitiveType::kU32, {1}));
    const Tensor arrived =
        Must(device->AllocateTensor(PrimitiveType::kU32, {1}, Placement::kPinnedHost));
    std::atomic<int> errors = 0;
    const auto listen = [&](const absl::Status& status) {
      errors += absl::IsInternal(status) ? 1 : 100;
      return absl::OkStatus();
    };

    Gate gate(stream);
    // The launch itself succeeds.
    EXPECT_OK(device->Compute(
        {{}, {output}}, [](OpContext& op) { return LaunchFill(op.stream(), op.output(0), 1); }));
    EXPECT_OK(stream.Callback(listen));
    context->CopyDeviceTensorToCPU(
        output, arrived, [&](const absl::Status& status) { listen(status).IgnoreError(); });
    gate.Open();
    EXPECT_ERROR(device->Sync(), kInternal, "ILLEGAL_ADDRESS");
    EXPECT_EQ(errors, 2);

    EXPECT_OK(stream.Callback(listen));
    const StatusFuture late;
    stream.OnCompletion(late.Callback());
    EXPECT_ERROR(late.Await(), kInternal);
    EXPECT_ERROR(stream.RecordEvent().Await(), kInternal);
    EXPECT_EQ(errors, 3);
    EXPECT_ERROR(device->EnsureDeviceContextOk(), kInternal, "only a new process");
    EXPECT_ERROR(backend->BorrowStream(0), kInternal);
  });
}

Nanos EventTimeOfUpload(Platform& platform, int ordinal) {
  StreamExecutor& executor = *Must(platform.ExecutorForDevice(ordinal));
  const HostBuffer source = Must(executor.AllocatePinned(1'000'000));
  const DeviceMemory target = Must(executor.Allocate(1'000'000));
  const Stream::Ptr stream = Must(executor.CreateStream());
  const Event start = stream->RecordEvent(Timing::kOn);
  EXPECT_OK(stream->CopyToDevice(source.bytes(), target));
  const Event end = stream->RecordEvent(Timing::kOn);
  EXPECT_OK(end.Await());
  executor.Deallocate(target);
  return Must(end.ElapsedSince(start));
}

TEST(CudaFaultsTest, EventTimeShowsASlowLink) {
  WithFakeCuda("devices=2,slow_link@1", [] {
    const auto platform = Must(OpenPlatform());
    EXPECT_EQ(EventTimeOfUpload(*platform, 0), 40 * kMicrosecond);
    EXPECT_EQ(EventTimeOfUpload(*platform, 1), 160 * kMicrosecond);
  });
}

}  // namespace
}  // namespace xla_dev

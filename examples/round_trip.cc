// Uploads a tensor, runs a kernel on it and downloads the result, on three streams.
// Usage: round_trip [host|cuda]

#include <numeric>

#include "xla_dev/base/status.h"
#include "xla_dev/jit/xla_device.h"
#include "xla_dev/platforms/platforms.h"
#include "xla_dev/stream_executor/fixed_kernels.h"

namespace {

using namespace xla_dev;

absl::Status RoundTrip(const char* platform_name) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto platform, OpenPlatform(platform_name));
  XLA_DEV_ASSIGN_OR_RETURN(const auto backend, Backend::Create(*platform));
  XLA_DEV_ASSIGN_OR_RETURN(const auto device,
                           XlaDevice::Create(*backend, {.stream_mode = StreamMode::kMulti}));
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device->GetDeviceContext());

  constexpr PrimitiveType kType = PrimitiveType::kU32;
  XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host,
                           device->AllocateTensor(kType, {4}, Placement::kPinnedHost));
  XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_device, device->AllocateTensor(kType, {4}));
  const std::span<uint32_t> words = on_host.data<uint32_t>();
  std::iota(words.begin(), words.end(), 0);

  // None of these waits. Each follows the one before, and inherits its failure.
  context->CopyCPUTensorToDevice(on_host, on_device, [](const absl::Status&) {});
  XLA_DEV_RETURN_IF_ERROR(device->Compute(
      {.inputs = {on_device}, .outputs = {on_device}},
      [](OpContext& op) { return LaunchFill(op.stream(), op.output(0).Slice(0, 8), 7); }));
  const StatusFuture arrived;
  context->CopyDeviceTensorToCPU(on_device, on_host, arrived.Callback());
  XLA_DEV_RETURN_IF_ERROR(arrived.Await());

  fmt::print("{}: {} {} {} {}\n", device->name(), words[0], words[1], words[2], words[3]);
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status = RoundTrip(argc > 1 ? argv[1] : "");
  if (!status.ok()) fmt::print(stderr, "{}\n", Message(status));
  return status.ok() ? 0 : 1;
}

// A Google Benchmark program that times a kernel of its own on an xla-dev stream: own_kernel.cu on
// a GPU, and a loop on the host. Usage: own_kernel [host|cuda] [--benchmark_...]
//
//   xla-dev gate --base 'old/own_kernel cuda' --new 'build/own_kernel cuda'

#include <bit>
#include <numeric>
#include <vector>

#include <benchmark/benchmark.h>

#include "xla_dev/xla_dev.h"

const char* LaunchSquare(void* stream, const uint32_t* input, uint32_t* output, int64_t count);

namespace {

using namespace xla_dev;

absl::Status EnqueueSquare(Stream& stream, DeviceMemory source, DeviceMemory target) {
  const auto* const input = std::bit_cast<const uint32_t*>(source.address);
  auto* const output = std::bit_cast<uint32_t*>(target.address);
  const auto count = static_cast<int64_t>(source.size / sizeof(uint32_t));
  if (stream.executor().description().runs_on_host) {
    return stream.Callback([=](const absl::Status& earlier) {
      for (int64_t i = 0; i < count; ++i) output[i] = input[i] * input[i];
      return earlier;
    });
  }
#ifdef WITH_CUDA
  return stream.EnqueueNative([&](void* handle) {
    const char* const error = LaunchSquare(handle, input, output, count);
    return error == nullptr ? absl::OkStatus() : absl::InternalError(error);
  });
#else
  return absl::UnimplementedError("this program was built without nvcc");
#endif
}

absl::Status TimeSquare(benchmark::State& state, XlaDevice& device) {
  const int64_t count = state.range(0);
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host, device.AllocateTensor(PrimitiveType::kU32, {count},
                                                                       Placement::kPinnedHost));
  std::iota(on_host.data<uint32_t>().begin(), on_host.data<uint32_t>().end(), 0);
  XLA_DEV_ASSIGN_OR_RETURN(const Tensor input, context->ToDevice(on_host));
  XLA_DEV_ASSIGN_OR_RETURN(const Tensor output,
                           device.AllocateTensor(PrimitiveType::kU32, {count}));

  // Compute orders the kernel after the upload, and keeps the memory until the kernel is done.
  const auto kernel = [](OpContext& op) {
    return EnqueueSquare(op.stream(), op.input(0), op.output(0));
  };
  while (state.KeepRunning()) {
    XLA_DEV_RETURN_IF_ERROR(device.Compute({{input}, {output}}, kernel));
    XLA_DEV_RETURN_IF_ERROR(context->compute_stream().BlockHostUntilDone());
  }
  state.SetItemsProcessed(state.iterations() * count);

  XLA_DEV_ASSIGN_OR_RETURN(const Tensor result, context->ToHost(output));
  for (uint32_t i = 0; i < count; ++i) {
    if (result.data<uint32_t>()[i] != i * i) return DataLoss("element {} is wrong", i);
  }
  return absl::OkStatus();
}

absl::Status Run(const char* platform_name) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto platform, OpenPlatform(platform_name));
  XLA_DEV_ASSIGN_OR_RETURN(const auto backend, Backend::Create(*platform));
  XLA_DEV_ASSIGN_OR_RETURN(const auto device, XlaDevice::Create(*backend, {}));
  const auto square = [&](benchmark::State& state) {
    const absl::Status status = TimeSquare(state, *device);
    if (!status.ok()) state.SkipWithError(Message(status).c_str());  // The gate fails on that.
  };
  // Real time, because the work is not done by the calling thread.
  benchmark::RegisterBenchmark("square", square)->Arg(1 << 20)->UseRealTime();
  benchmark::RunSpecifiedBenchmarks();
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const absl::Status status = Run(argc > 1 ? argv[1] : "");
  if (!status.ok()) fmt::print(stderr, "{}\n", Message(status));
  return status.ok() ? 0 : 1;
}

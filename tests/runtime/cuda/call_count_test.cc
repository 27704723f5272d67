#include <dlfcn.h>

#include <map>

#include "tests/runtime/cuda/in_fresh_process.h"
#include "tests/support/device_test.h"
#include "xla_dev/jit/launch_ops.h"
#include "xla_dev/platforms/platforms.h"
#include "xla_dev/runtime/fast_transfers.h"

namespace xla_dev {
namespace {

using CallCounts = std::map<std::string, int64_t>;

// The driver's calls for each run of `operation`, once it is warm. Those that choose the context,
// or wait or poll, are left out: they allocate and enqueue nothing.
CallCounts CallsOf(const std::function<void()>& operation) {
  const auto calls = reinterpret_cast<int64_t (*)(const char*)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "FakeCudaCalls"));
  const auto read = [&] {
    CallCounts counts;
    for (const char* name :
         {"cuLaunchKernel", "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuEventRecord",
          "cuEventCreate", "cuStreamWaitEvent", "cuStreamAddCallback", "cuStreamCreate",
          "cuMemAlloc_v2", "cuMemHostAlloc"}) {
      counts[name] = calls(name);
    }
    return counts;
  };
  constexpr int kRuns = 40;
  for (int i = 0; i < kRuns; ++i) operation();
  const CallCounts before = read();
  for (int i = 0; i < kRuns; ++i) operation();
  CallCounts each = read();
  for (auto& [name, count] : each) count = (count - before.at(name) + kRuns / 2) / kRuns;
  std::erase_if(each, [](const auto& entry) { return entry.second == 0; });
  return each;
}

TEST(CallCountTest, SteadyWorkAllocatesNothingAndUsesNoCallback) {
  WithFakeCuda("", [] {
    const auto platform = Must(OpenPlatform());
    const auto backend = Must(Backend::Create(*platform));
    const auto device = Must(XlaDevice::Create(*backend, {.stream_mode = StreamMode::kMulti}));
    const auto context = Must(device->GetDeviceContext());
    Stream& stream = context->compute_stream();
    const DeviceMemory word = Must(device->allocator().Allocate(4));
    EXPECT_EQ(CallsOf([&] { EXPECT_OK(LaunchStep(stream, word)); }),
              (CallCounts{{"cuLaunchKernel", 1}}));
    EXPECT_EQ(CallsOf([&] { EXPECT_OK(stream.RecordEvent().Await()); }),
              (CallCounts{{"cuEventRecord", 1}}));
    EXPECT_EQ(CallsOf([&] { EXPECT_OK(backend->BorrowStream(0)); }), CallCounts());

    CompilationCache cache(*backend);
    LocalLaunch twice(
        cache,
        Must(Function::FromHlo(
            "HloModule m\nENTRY e {\n x = u32[4] parameter(0)\n ROOT y = u32[4] add(x, x)\n}")));
    const Tensor input =
        Must(device->AllocateTensor(PrimitiveType::kU32, {4}, Placement::kPinnedHost));
    const auto step = [&] {
      const OpValues inputs = {Must(context->ToDevice(input))};
      EXPECT_OK(context->ToHost(std::get<Tensor>(Must(twice.Compute(*device, inputs))[0])));
    };
    // An event for each stage, and one for each copy's completion.
    EXPECT_EQ(CallsOf(step), (CallCounts{{"cuMemcpyHtoDAsync_v2", 1},
                                         {"cuLaunchKernel", 1},
                                         {"cuMemcpyDtoHAsync_v2", 1},
                                         {"cuEventRecord", 5},
                                         {"cuStreamWaitEvent", 2}}));
  });
}

TEST(CallCountTest, ATupleOfSmallArraysCrossesTheLinkOnce) {
  WithFakeCuda("", [] {
    const auto platform = Must(OpenPlatform());
    const auto backend = Must(Backend::Create(*platform));
    const TransferManager& plain = backend->transfer_manager();
    const auto fast = Must(FastTransfers::Create(*Must(backend->stream_executor(0))));
    const Literal literal =
        PatternLiteral(Shape::Tuple(std::vector(64, ArrayShape(PrimitiveType::kF32, {10}))), 1);
    const auto buffer =
        Must(plain.AllocateScopedShapedBuffer(literal.shape(), *Must(backend->allocator(0))));
    const auto stream = Must(backend->BorrowStream(0));
    EXPECT_EQ(CallsOf([&] { EXPECT_OK(plain.TransferLiteralToDevice(*stream, literal, buffer)); }),
              (CallCounts{{"cuMemcpyHtoDAsync_v2", 65}}));
    EXPECT_EQ(CallsOf([&] { EXPECT_OK(fast->TransferLiteralToDevice(*stream, literal, buffer)); }),
              (CallCounts{{"cuMemcpyHtoDAsync_v2", 1}, {"cuLaunchKernel", 1}}));
    EXPECT_EQ(
        CallsOf([&] { EXPECT_OK(fast->TransferLiteralFromDevice(*stream, buffer, literal)); }),
        (CallCounts{
            {"cuMemcpyHtoDAsync_v2", 1}, {"cuLaunchKernel", 1}, {"cuMemcpyDtoHAsync_v2", 1}}));
  });
}

}  // namespace
}  // namespace xla_dev

#include <deque>

#include "tests/perf/ratio.h"
#include "xla_dev/jit/launch_ops.h"
#include "xla_dev/jit/xla_device.h"
#include "xla_dev/stream_executor/fixed_kernels.h"

namespace xla_dev {
namespace {

// Sets up with `count` of something, and times one operation.
using TimeWith = double (*)(Backend& backend, int count);

double LoanAmongStreams(Backend& backend, int count) {
  StreamPool pool(*backend.stream_executor(0).value());
  Require(pool.Prime(count));
  return MeanTime(20'000, [&] {
    const StreamPool::Lease first = pool.Borrow().value();
    Require(pool.Borrow().value()->WaitFor(*first));
  });
}

double LeafOfTuple(Backend& backend, int count) {
  const Shape shape =
      Shape::Tuple(std::vector(count, Shape::Array(PrimitiveType::kF32, {16}).value()));
  const Literal literal = Literal::Create(shape).value();
  const TransferManager& transfers = backend.transfer_manager();
  const StreamPool::Lease stream = backend.BorrowStream(0).value();
  const auto transfer = [&] {
    Require(transfers.TransferLiteralToDevice(
        *stream, literal,
        transfers.AllocateScopedShapedBuffer(shape, *backend.allocator(0).value()).value()));
  };
  transfer();
  return MeanTime(32'000 / count, transfer) / count;
}

// Frees the oldest each time, so that no shortcut for the latest block hides the rest.
double AllocationAmongLive(Backend& backend, int count) {
  CachingAllocator allocator(*backend.stream_executor(0).value());
  std::vector<DeviceMemory> live(count);
  for (DeviceMemory& block : live) block = allocator.Allocate(256).value();
  size_t next = 0;
  return MeanTime(100'000, [&] {
    DeviceMemory& block = live[next++ % live.size()];
    Require(allocator.Deallocate(block));
    block = allocator.Allocate(256).value();
  });
}

double LaunchAmongEntries(Backend& backend, int count) {
  const auto device = XlaDevice::Create(backend, {}).value();
  CompilationCache cache(backend);
  const Tensor input = device->AllocateTensor(PrimitiveType::kU32, {4}).value();
  Require(device->Compute({{}, {input}},
                          [](OpContext& op) { return LaunchFill(op.stream(), op.output(0), 1); }));
  const OpValues inputs = {input};
  std::deque<LocalLaunch> launches;
  for (int i = 0; i < count; ++i) {
    const std::string text = fmt::format(
        "HloModule m{}\nENTRY main {{\n  x = u32[4] parameter(0)\n  ROOT y = u32[4] add(x, x)\n}}",
        i);
    Require(launches.emplace_back(cache, Function::FromHlo(text).value())
                .Compute(*device, inputs)
                .status());
  }
  size_t next = 0;
  return MeanTime(
      5000, [&] { Require(launches[next++ % launches.size()].Compute(*device, inputs).status()); });
}

}  // namespace

void MeasureScaling(Backend& backend) {
  constexpr double kFlat = 1 / 1.5;  // What caches alone may cost.
  const auto compare = [&](const char* name, TimeWith time, int few) {
    PrintRatio(
        fmt::format("{}: {} against {}", name, 100 * few, few), kFlat,
        [&] { return time(backend, 100 * few); }, [&] { return time(backend, few); });
  };
  compare("Loan and wait, by streams", LoanAmongStreams, 4);
  compare("Transfer of a leaf, by leaves", LeafOfTuple, 32);
  compare("Allocate and free, by live buffers", AllocationAmongLive, 100);
  compare("Launch, by cache entries", LaunchAmongEntries, 5);
}

}  // namespace xla_dev

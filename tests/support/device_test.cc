#include "tests/support/device_test.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "xla_dev/backends/host/host_platform.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev {

Gate::Gate(Stream& stream, absl::Status result) {
  EXPECT_OK(stream.Callback(
      [opened = opened_.get_future(), then = std::move(result)](const absl::Status&) {
        // A test that waits for its own gate fails instead of hanging.
        EXPECT_EQ(opened.wait_for(std::chrono::seconds(30)), std::future_status::ready);
        return then;
      }));
}

void Gate::Open() {
  if (!std::exchange(open_, true)) opened_.set_value();
}

void FailNow(Stream& stream) { EXPECT_ERROR(LaunchOversized(stream), kInvalidArgument); }

Shape ArrayShape(PrimitiveType type, const Dimensions& dimensions) {
  return Must(Shape::Array(type, dimensions));
}

Shape ArrayShape(PrimitiveType type, const Dimensions& dimensions,
                 const Dimensions& minor_to_major) {
  return Must(Shape::Array(type, dimensions, Must(Layout::Create(minor_to_major))));
}

Literal PatternLiteral(const Shape& shape, uint64_t seed) {
  Literal literal = Must(Literal::Create(shape));
  for (size_t node = 0; node < shape.node_count(); ++node) {
    Pattern(seed + node).Fill(literal.bytes(node));
  }
  return literal;
}

bool SameBytes(const Literal& a, const Literal& b) {
  if (a.shape() != b.shape()) return false;
  for (size_t node = 0; node < a.shape().node_count(); ++node) {
    const size_t size = a.bytes(node).size();
    if (size > 0 && std::memcmp(a.bytes(node).data(), b.bytes(node).data(), size) != 0)
      return false;
  }
  return true;
}

void DeviceTest::SetUp() {
  // Results are held to the precision of their types. test_gpu_timing.py covers TF32.
  setenv("NVIDIA_TF32_OVERRIDE", "0", /*overwrite=*/1);
  const char* const name = std::getenv("XLA_DEV_TEST_PLATFORM");
  absl::StatusOr<std::unique_ptr<Platform>> opened = OpenPlatform(name != nullptr ? name : "");
  ASSERT_OK(opened);
  // Two devices where they are to be had, for the rules that span devices.
  platform_ =
      (*opened)->name() == "host" ? CreateHostPlatform({.device_count = 2}) : *std::move(opened);
  std::set<int> devices = {0};
  if (platform_->device_count() > 1) devices.insert(1);
  auto backend = Backend::Create(*platform_, {.allowed_devices = devices});
  ASSERT_OK(backend);
  backend_ = *std::move(backend);
}

void DeviceTest::TearDown() {
  if (!backend_) return;
  StreamExecutor& first = executor();
  streams_.clear();
  EXPECT_OK(first.Quiesce());
  EXPECT_EQ(allocator().stats().live_blocks, 0);
  for (const DeviceMemory region : regions_) first.Deallocate(region);
  backend_.reset();
  pinned_.clear();
  EXPECT_OK(first.Quiesce());
  EXPECT_EQ(first.live_resources(), ResourceCounts());
}

Stream& DeviceTest::NewStream(int ordinal) {
  return *streams_.emplace_back(Must(Must(backend_->stream_executor(ordinal))->CreateStream()));
}

DeviceMemory DeviceTest::DeviceWords(const Words& words) {
  const DeviceMemory memory = regions_.emplace_back(Must(executor().Allocate(4 * words.size())));
  EXPECT_OK(Must(executor().CreateRawCopier())->ToDevice(std::as_bytes(std::span(words)), memory));
  return memory;
}

std::span<uint32_t> DeviceTest::PinnedWords(const Words& words) {
  const auto pinned = ViewAs<uint32_t>(
      pinned_.emplace_back(Must(executor().AllocatePinned(4 * words.size()))).bytes());
  std::ranges::copy(words, pinned.begin());
  return pinned;
}

Words DeviceTest::Read(DeviceMemory memory) {
  Words words(memory.size / 4);
  EXPECT_OK(
      Must(executor().CreateRawCopier())->ToHost(memory, std::as_writable_bytes(std::span(words))));
  return words;
}

std::unique_ptr<XlaDevice> XlaDeviceTest::MakeDevice(XlaDevice::Options options) {
  return Must(XlaDevice::Create(backend(), std::move(options)));
}

Tensor XlaDeviceTest::HostTensor(XlaDevice& device, const Words& words) {
  Tensor tensor =
      Must(device.AllocateTensor(PrimitiveType::kU32, {std::ssize(words)}, Placement::kPinnedHost));
  std::ranges::copy(words, tensor.data<uint32_t>().begin());
  return tensor;
}

Tensor XlaDeviceTest::DeviceTensor(XlaDevice& device, int64_t words) {
  return Must(device.AllocateTensor(PrimitiveType::kU32, {words}));
}

absl::Status XlaDeviceTest::Upload(XlaDevice& device, const Tensor& source, const Tensor& target) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  const StatusFuture done;
  context->CopyCPUTensorToDevice(source, target, done.Callback());
  return done.Await();
}

Tensor XlaDeviceTest::Upload(XlaDevice& device, const Words& words) {
  Tensor tensor = DeviceTensor(device, std::ssize(words));
  EXPECT_OK(Upload(device, HostTensor(device, words), tensor));
  return tensor;
}

absl::StatusOr<Words> XlaDeviceTest::Download(XlaDevice& device, const Tensor& source) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  XLA_DEV_ASSIGN_OR_RETURN(const Tensor target,
                           Tensor::OnHost(PrimitiveType::kU32, source.shape().dimensions()));
  const StatusFuture done;
  context->CopyDeviceTensorToCPU(source, target, done.Callback());
  XLA_DEV_RETURN_IF_ERROR(done.Await());
  const auto words = target.data<uint32_t>();
  return Words(words.begin(), words.end());
}

absl::Status XlaDeviceTest::CopyOp(XlaDevice& device, const Tensor& input, const Tensor& output) {
  return device.Compute({{input}, {output}}, [](OpContext& op) {
    return op.stream().CopyOnDevice(op.input(0), op.output(0));
  });
}

}  // namespace xla_dev

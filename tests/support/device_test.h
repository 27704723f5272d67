#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <vector>

#include "tests/support/status_checks.h"
#include "xla_dev/base/pattern.h"
#include "xla_dev/jit/xla_device.h"
#include "xla_dev/runtime/backend.h"
#include "xla_dev/stream_executor/fixed_kernels.h"

namespace xla_dev {

using Words = std::vector<uint32_t>;

// Stalls a stream until it is opened. A driver may run all callbacks on one thread, so while a gate
// is closed, expect no other stream's callbacks to run.
class Gate {
 public:
  // Once open, the stream fails with `result` unless that is OK.
  explicit Gate(Stream& stream, absl::Status result = absl::OkStatus());
  ~Gate() { Open(); }

  void Open();

 private:
  std::promise<void> opened_;
  bool open_ = false;
};

// Fails the stream now, with InvalidArgument.
void FailNow(Stream& stream);

Shape ArrayShape(PrimitiveType type, const Dimensions& dimensions);
Shape ArrayShape(PrimitiveType type, const Dimensions& dimensions,
                 const Dimensions& minor_to_major);

// With every array's bytes from the pattern.
Literal PatternLiteral(const Shape& shape, uint64_t seed);
bool SameBytes(const Literal& a, const Literal& b);

// Runs on the platform that XLA_DEV_TEST_PLATFORM names, or else the default one. A platform that
// does not open fails the test, and so does anything left on a device at its end.
class DeviceTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  Platform& platform() { return *platform_; }
  Backend& backend() { return *backend_; }
  StreamExecutor& executor() { return allocator().executor(); }
  CachingAllocator& allocator() { return *Must(backend_->allocator(0)); }

  // These live until the test ends, and after all of its streams have drained.
  Stream& NewStream(int ordinal = 0);
  DeviceMemory DeviceWords(const Words& words);
  std::span<uint32_t> PinnedWords(const Words& words);

  Words Read(DeviceMemory memory);

 private:
  std::unique_ptr<Platform> platform_;
  std::unique_ptr<Backend> backend_;
  std::vector<DeviceMemory> regions_;
  std::vector<HostBuffer> pinned_;
  std::vector<Stream::Ptr> streams_;
};

// Adds an XlaDevice in one of its modes.
class XlaDeviceTest : public DeviceTest {
 protected:
  std::unique_ptr<XlaDevice> MakeDevice(XlaDevice::Options options = {});

  static Tensor HostTensor(XlaDevice& device, const Words& words);
  static Tensor DeviceTensor(XlaDevice& device, int64_t words);

  // These wait for `done`.
  static absl::Status Upload(XlaDevice& device, const Tensor& source, const Tensor& target);
  static Tensor Upload(XlaDevice& device, const Words& words);
  static absl::StatusOr<Words> Download(XlaDevice& device, const Tensor& source);

  // Enqueues a copy from one device tensor to another, as an op.
  static absl::Status CopyOp(XlaDevice& device, const Tensor& input, const Tensor& output);
};

}  // namespace xla_dev

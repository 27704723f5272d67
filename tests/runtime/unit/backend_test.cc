#include "tests/support/device_test.h"
#include "xla_dev/backends/host/host_platform.h"
#include "xla_dev/platforms/platforms.h"
#include "xla_dev/runtime/local_executable.h"

namespace xla_dev {
namespace {

using testing::ElementsAre;

// A device of which nothing but its description works.
class PaperExecutor final : public StreamExecutor {
 public:
  PaperExecutor(Platform& platform, DeviceDescription description)
      : StreamExecutor(platform, std::move(description)) {}

 private:
  absl::StatusOr<const Kernel*> GetKernel(FixedKernel /*kernel*/) override {
    return Unimplemented("paper");
  }
  absl::StatusOr<std::unique_ptr<RawCopier>> CreateRawCopier() override {
    return Unimplemented("paper");
  }
  absl::StatusOr<Stream::Ptr> DoCreateStream() override { return Unimplemented("paper"); }
  absl::StatusOr<uint64_t> DoAllocate(size_t /*size*/) override { return Unimplemented("paper"); }
  absl::StatusOr<void*> DoAllocatePinned(size_t /*size*/) override {
    return Unimplemented("paper");
  }
  void DoDeallocate(DeviceMemory /*memory*/) override {}
  void DoDeallocatePinned(void* /*address*/) override {}
};

// One letter a device: h is the host, x is broken, and the rest are paper. Of those, a and A are
// alike, and n, c and m differ from them in name, capability and multiprocessors.
class MixedPlatform final : public Platform {
 public:
  explicit MixedPlatform(std::string kinds)
      : Platform("mixed", static_cast<int>(kinds.size())), kinds_(std::move(kinds)) {}

  const std::vector<int>& opened() const { return opened_; }

 private:
  absl::StatusOr<std::unique_ptr<StreamExecutor>> OpenDevice(int ordinal) override {
    opened_.push_back(ordinal);
    const char kind = kinds_[ordinal];
    if (kind == 'x') return Unavailable("it fell off the bus");
    if (kind == 'h')
      return CreateHostExecutor(*this, ordinal, std::nullopt, std::make_shared<host::Scheduler>(1));
    return std::make_unique<PaperExecutor>(
        *this, DeviceDescription{.ordinal = ordinal,
                                 .name = kind == 'n' ? "other" : "paper",
                                 .compute_capability = kind == 'c' ? "8.0" : "9.0",
                                 .multiprocessors = kind == 'm' ? 1 : 2});
  }

  const std::string kinds_;
  std::vector<int> opened_;
};

TEST(PlatformTest, NamesIgnoreCaseAndHaveAliases) {
  EXPECT_EQ(Must(CanonicalPlatformName("CPU")), "host");
  EXPECT_EQ(Must(CanonicalPlatformName("gpu")), "cuda");
  EXPECT_EQ(Must(CanonicalPlatformName("Cuda")), "cuda");
  EXPECT_ERROR(OpenPlatform("cudaa"), kInvalidArgument, "did you mean 'cuda'");
  EXPECT_EQ(Must(OpenPlatform("HOST"))->device_count(), 1);
  EXPECT_EQ(CreateHostPlatform({.device_count = 3})->device_count(), 3);
}

TEST(BackendTest, NeedsAUsableDevice) {
  MixedPlatform none("");
  EXPECT_ERROR(Backend::Create(none), kNotFound);
  MixedPlatform broken("xx");
  EXPECT_ERROR(Backend::Create(broken), kInternal, "device 1: it fell off the bus");
  MixedPlatform streamless("a");
  EXPECT_ERROR(Backend::Create(streamless), kInternal, "cannot create a stream: paper");
}

TEST(BackendTest, UnusableDevicesLeaveGaps) {
  MixedPlatform platform("xhxh");
  const auto backend = Must(Backend::Create(platform));
  EXPECT_THAT(backend->ordinals(), ElementsAre(1, 3));
  EXPECT_EQ(backend->default_ordinal(), 1);
  EXPECT_EQ(Must(backend->BorrowStream(3))->executor().ordinal(), 3);
  EXPECT_ERROR(backend->stream_executor(2), kInvalidArgument,
               "mixed:2 is not supported: it fell off");
  EXPECT_ERROR(backend->stream_executor(4), kInvalidArgument, "0 to 3");
  EXPECT_ERROR(backend->allocator(-1), kInvalidArgument, "0 to 3");
  EXPECT_EQ(Must(XlaDevice::Create(*backend, {}))->name(), "mixed:1");
}

TEST(BackendTest, DevicesOutsideTheAllowedOnesAreNeverOpened) {
  MixedPlatform platform("hhh");
  const auto backend = Must(Backend::Create(platform, {.allowed_devices = std::set{2}}));
  EXPECT_ERROR(backend->BorrowStream(0), kInvalidArgument, "not among the allowed");
  EXPECT_THAT(platform.opened(), ElementsAre(2));
  EXPECT_ERROR(Backend::Create(platform, {.allowed_devices = std::set{3}}), kInvalidArgument);
}

TEST(BackendTest, ReplicasStepOverGaps) {
  MixedPlatform platform("hxhh");
  const auto backend = Must(Backend::Create(platform, {.replica_count = 2}));
  EXPECT_THAT(Must(backend->Replicas(0)), ElementsAre(0, 2));
  EXPECT_THAT(Must(backend->Replicas(2)), ElementsAre(2, 3));
  EXPECT_ERROR(backend->Replicas(3), kInvalidArgument);
  EXPECT_ERROR(backend->Replicas(1), kInvalidArgument);
  EXPECT_EQ(Must(Backend::Create(platform, {.replica_count = -1}))->replica_count(), 1);
  for (const int count : {-2, 0, 4}) {
    EXPECT_ERROR(Backend::Create(platform, {.replica_count = count}), kInvalidArgument,
                 "from 1 to 3");
  }
}

TEST(BackendTest, EquivalenceTakesNameCapabilityAndMultiprocessors) {
  MixedPlatform platform("haAncm");
  const auto backend = Must(Backend::Create(platform));
  EXPECT_TRUE(Must(backend->DevicesEquivalent(1, 2)));
  for (const int other : {3, 4, 5}) EXPECT_FALSE(Must(backend->DevicesEquivalent(1, other)));

  const LocalExecutable for_paper(*backend, 1, {});
  EXPECT_ERROR(for_paper.Run({}, {.allocator = Must(backend->allocator(0))}), kInvalidArgument,
               "of another kind");
}

TEST(HostTest, ADeviceHandsOutNoMoreThanItsMemory) {
  const auto platform = CreateHostPlatform({.device_memory = 1000});
  StreamExecutor& executor = *Must(platform->ExecutorForDevice(0));
  const DeviceMemory first = Must(executor.Allocate(600));
  EXPECT_ERROR(executor.Allocate(600), kResourceExhausted, "400 are left");
  executor.Deallocate(first);
  executor.Deallocate(Must(executor.Allocate(1000)));
}

}  // namespace
}  // namespace xla_dev

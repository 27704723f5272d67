#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "tests/support/device_test.h"
#include "xla_dev/backends/host/host_platform.h"
#include "xla_dev/base/files.h"

namespace xla_dev {
namespace {

pid_t ThreadOf(Stream& stream) {
  pid_t thread = 0;
  EXPECT_OK(stream.Callback([&](const absl::Status& status) {
    thread = syscall(SYS_gettid);
    return status;
  }));
  EXPECT_OK(stream.BlockHostUntilDone());
  return thread;
}

bool FallsAsleep(pid_t thread) {
  for (int look = 0; look < 10'000; ++look) {
    const std::string status = ReadSystemFile(fmt::format("/proc/self/task/{}/status", thread));
    if (status.find("S (sleeping)") != std::string::npos) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

int64_t Threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(HostStreamTest, AWorkerSleepsWhenIdleAndWakesForWork) {
  const auto platform = CreateHostPlatform();
  const Stream::Ptr stream = Must(Must(platform->ExecutorForDevice(0))->CreateStream());
  for (int i = 0; i < 20; ++i) {
    const pid_t thread = ThreadOf(*stream);
    EXPECT_NE(thread, syscall(SYS_gettid));
    ASSERT_TRUE(FallsAsleep(thread));
  }
}

TEST(HostStreamTest, HundredsOfBusyStreamsShareAFewThreads) {
  const auto platform = CreateHostPlatform();
  StreamExecutor& executor = *Must(platform->ExecutorForDevice(0));
  constexpr size_t kPart = 256 << 10;
  std::vector<Stream::Ptr> streams(300);
  const DeviceMemory memory = Must(executor.Allocate(kPart * (streams.size() + 1)));
  const int64_t before = Threads();
  for (size_t i = 0; i < streams.size(); ++i) {
    streams[i] = Must(executor.CreateStream());
    ASSERT_OK(
        streams[i]->CopyOnDevice(memory.Slice(0, kPart), memory.Slice((i + 1) * kPart, kPart)));
  }
  for (const Stream::Ptr& stream : streams) ASSERT_OK(stream->BlockHostUntilDone());
  EXPECT_LE(Threads() - before, executor.description().multiprocessors);
  executor.Deallocate(memory);
}

TEST(HostStreamTest, CallbacksAndCompletionsThatBlockStarveNoOtherStream) {
  const auto platform = CreateHostPlatform();
  StreamExecutor& executor = *Must(platform->ExecutorForDevice(0));
  std::vector<Stream::Ptr> streams(4 * executor.description().multiprocessors + 2);
  for (Stream::Ptr& stream : streams) stream = Must(executor.CreateStream());
  const StatusFuture release;
  streams[0]->OnCompletion([release](const absl::Status&) { release.Await().IgnoreError(); });
  // Each callback waits for the next, so all must be running at once.
  std::vector<StatusFuture> done(streams.size());
  for (size_t i = 0; i < streams.size(); ++i) {
    ASSERT_OK(streams[i]->Callback([&done, i](const absl::Status& status) {
      if (i + 1 < done.size()) done[i + 1].Await().IgnoreError();
      done[i].Callback()(status);
      return status;
    }));
  }
  for (const Stream::Ptr& stream : streams) EXPECT_OK(stream->BlockHostUntilDone());
  release.Callback()(absl::OkStatus());
}

TEST(HostStreamTest, AStalledStreamTakesAnyAmountOfWork) {
  const auto platform = CreateHostPlatform();
  const Stream::Ptr stream = Must(Must(platform->ExecutorForDevice(0))->CreateStream());
  int next = 0;
  Gate gate(*stream);
  for (int i = 0; i < 20'000; ++i) {
    ASSERT_OK(stream->Callback([&next, i](const absl::Status& status) {
      return next++ == i ? status : DataLoss("out of order");
    }));
  }
  gate.Open();
  EXPECT_OK(stream->BlockHostUntilDone());
  EXPECT_EQ(next, 20'000);
}

}  // namespace
}  // namespace xla_dev

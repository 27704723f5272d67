#include <sys/syscall.h>
#include <unistd.h>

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

TEST(HostStreamTest, EachHasAThreadThatSleepsWhenIdleAndWakesForWork) {
  const auto platform = CreateHostPlatform();
  StreamExecutor& executor = *Must(platform->ExecutorForDevice(0));
  const Stream::Ptr first = Must(executor.CreateStream());
  const Stream::Ptr second = Must(executor.CreateStream());
  const pid_t thread = ThreadOf(*first);
  EXPECT_NE(thread, syscall(SYS_gettid));
  EXPECT_NE(thread, ThreadOf(*second));
  for (int i = 0; i < 20; ++i) {
    ASSERT_TRUE(FallsAsleep(thread));
    EXPECT_EQ(ThreadOf(*first), thread);
  }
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

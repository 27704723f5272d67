#include <sys/wait.h>
#include <unistd.h>

#include "scenarios/workloads/verified_collective.h"
#include "tests/runtime/cuda/in_fresh_process.h"
#include "tests/support/device_test.h"
#include "tests/support/scratch_folder.h"
#include "xla_dev/base/units.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev {
namespace {

// The bus bandwidth of a verified all-reduce over this process's devices, in bytes a nanosecond.
absl::StatusOr<double> AllReduceRate(int process, int processes, Nanos timeout) {
  const auto platform = Must(OpenPlatform());
  std::vector<StreamExecutor*> executors;
  for (int i = 0; i < platform->device_count(); ++i)
    executors.push_back(Must(platform->ExecutorForDevice(i)));
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto collective,
      VerifiedCollective::Create(executors, ".", {process, processes, "key", "", timeout}, kMiB));
  XLA_DEV_RETURN_IF_ERROR(collective->Prepare({.bytes = kMiB}));
  XLA_DEV_ASSIGN_OR_RETURN(const Nanos time, collective->Run());
  XLA_DEV_RETURN_IF_ERROR(collective->Verify());
  constexpr Nanos kFakeLatency = 1000;
  return BusFactor(collectives::Collective::kAllReduce, collective->ranks()) * kMiB /
         static_cast<double>(time - kFakeLatency);
}

// The same between two nodes that are alike. The driver must not have started yet.
absl::StatusOr<double> RateBetweenNodes() {
  const ScratchFolder folder;
  EXPECT_EQ(chdir(folder.path().c_str()), 0);
  const pid_t partner = fork();
  if (partner == 0) {
    setenv("NCCL_HOSTID", "partner", /*replace=*/1);
    AllReduceRate(1, 2, 30 * kSecond).IgnoreError();
    std::_Exit(0);
  }
  absl::StatusOr<double> rate = AllReduceRate(0, 2, 30 * kSecond);
  kill(partner, SIGKILL);
  waitpid(partner, nullptr, 0);
  return rate;
}

// The error of the first of `processes`, whose partners never come.
absl::Status ErrorAlone(int processes, Nanos timeout = 30 * kSecond) {
  const ScratchFolder folder;
  EXPECT_EQ(chdir(folder.path().c_str()), 0);
  return AllReduceRate(0, processes, timeout).status();
}

TEST(NcclCliqueTest, WithinANodeAFailedSetUpIsTheInstallationsFault) {
  WithFakeCuda("devices=2,nccl_setup@1", [] {
    const absl::Status error = ErrorAlone(1);
    EXPECT_ERROR(error, kUnavailable, "unhandled system error: cannot make a segment in /dev/shm");
    EXPECT_EQ(CauseOf(error), Cause::kInstallation);
  });
}

TEST(NcclCliqueTest, BetweenProcessesOnlyACudaErrorIs) {
  WithFakeCuda("nccl_setup", [] {
    const absl::Status error = ErrorAlone(2);
    EXPECT_ERROR(error, kUnavailable, "/dev/shm");
    EXPECT_EQ(CauseOf(error), Cause::kUnknown);
  });
  WithFakeCuda("nccl_setup_cuda", [] { EXPECT_EQ(CauseOf(ErrorAlone(2)), Cause::kInstallation); });
  WithFakeCuda("", [] {
    const absl::Status error = ErrorAlone(2, 50 * kMillisecond);
    EXPECT_ERROR(error, kDeadlineExceeded);
    EXPECT_EQ(CauseOf(error), Cause::kUnknown);
  });
}

TEST(FakeNcclTest, ARackHidesTheNetworksFaultsUnlessItsNvLinkIsTurnedOff) {
  WithFakeCuda("rack,slow_nccl,nccl_corrupt,nccl_hang",
               [] { EXPECT_NEAR(Must(RateBetweenNodes()), 100, 1); });
  WithFakeCuda("rack,slow_nccl", [] {
    setenv("NCCL_MNNVL_ENABLE", "0", /*replace=*/1);
    EXPECT_NEAR(Must(RateBetweenNodes()), 45.0 / 4, 0.1);
  });
}

TEST(FakeNcclTest, ARingIsNoFasterThanTheLinksInsideItsNodes) {
  WithFakeCuda("devices=2", [] { EXPECT_NEAR(Must(RateBetweenNodes()), 90, 1); });
  WithFakeCuda("devices=2,no_peer,no_peer@1", [] { EXPECT_NEAR(Must(RateBetweenNodes()), 25, 1); });
  WithFakeCuda("no_peer", [] { EXPECT_NEAR(Must(RateBetweenNodes()), 45, 1); });
}

}  // namespace
}  // namespace xla_dev

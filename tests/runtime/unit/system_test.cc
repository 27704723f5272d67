#include "tests/support/scratch_folder.h"
#include "tests/support/status_checks.h"
#include "xla_dev/backends/cuda/cuda_platform.h"
#include "xla_dev/backends/cuda/shared_library.h"
#include "xla_dev/base/affinity.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

using testing::ElementsAre;

TEST(SharedLibraryTest, AToolkitsLibraryIsFoundWherePipPutsIt) {
  const ScratchFolder environment;
  const std::string folder = "lib/python3.12/site-packages/nvidia/cu13/lib/";
  environment.Write(folder + "libmade_up.so.13", "not a library");
  EXPECT_ERROR(cuda::SharedLibrary::OpenFromToolkit("libmade_up.so", 13'000), kNotFound);
  setenv("VIRTUAL_ENV", environment.path().c_str(), /*overwrite=*/1);
  EXPECT_ERROR(cuda::SharedLibrary::OpenFromToolkit("libmade_up.so", 13'000), kUnavailable, folder);
  unsetenv("VIRTUAL_ENV");
}

TEST(SharedLibraryTest, APythonThatHangsOrIsAbsentGivesNoFolders) {
  const ScratchFolder programs;
  const std::string path = std::getenv("PATH");
  setenv("PATH", programs.path().c_str(), /*overwrite=*/1);
  EXPECT_THAT(cuda::AskPythonForLibraryFolders(60 * kSecond), ElementsAre());
  programs.Write("python3", "#!/bin/sh\nprintf /half-a-na >&3\nexec /bin/sleep 60\n");
  std::filesystem::permissions(programs.path("python3"), std::filesystem::perms::owner_all);
  const Nanos start = Now();
  EXPECT_THAT(cuda::AskPythonForLibraryFolders(100 * kMillisecond), ElementsAre());
  EXPECT_GE(Now() - start, 100 * kMillisecond);
  EXPECT_LT(Now() - start, 30 * kSecond);
  setenv("PATH", path.c_str(), /*overwrite=*/1);
}

TEST(HostResourcesTest, TheTightestLimitOfAVersion2HierarchyBinds) {
  const ScratchFolder root;
  root.Write("proc/cpuinfo", "processor\t: 0\nmodel\t\t: 1\nmodel name\t: Test CPU\n");
  root.Write("proc/meminfo", "MemTotal:  8388608 kB\nMemAvailable:  4194304 kB\n");
  root.Write("proc/self/cgroup", "0::/pod/job\n");
  root.Write("sys/fs/cgroup/pod/cpu.max", "50000 100000\n");
  root.Write("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  root.Write("sys/fs/cgroup/pod/memory.max", "max\n");
  root.Write("sys/fs/cgroup/pod/job/memory.max", "1000\n");
  root.Write("sys/fs/cgroup/pod/job/memory.current", "700\n");
  root.Write("sys/fs/cgroup/pod/job/memory.stat", "anon 400\ninactive_file 200\nactive_file 100\n");
  const HostResources host = ReadHostResources(root.path());
  EXPECT_EQ(host.cpu_model, "Test CPU");
  EXPECT_EQ(host.cpu_quota, 0.5);
  EXPECT_EQ(host.cores(), 1);
  EXPECT_EQ(host.total_memory, 1000);
  EXPECT_EQ(host.available_memory, 600);
}

TEST(HostResourcesTest, ReadsVersion1AsAContainerMountsIt) {
  const ScratchFolder root;
  root.Write("proc/meminfo", "MemTotal:  8388608 kB\nMemAvailable:  4194304 kB\n");
  root.Write("proc/self/cgroup", "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n");
  root.Write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "150000\n");
  root.Write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  const HostResources host = ReadHostResources(root.path());
  EXPECT_EQ(host.cpu_quota, 1.5);
  EXPECT_EQ(host.available_memory, 4 * kGiB);
}

TEST(AffinityTest, ReadsCpuLists) {
  EXPECT_THAT(ParseCpuList("0-2,8"), ElementsAre(0, 1, 2, 8));
  for (const char* text : {"", "a", "1-", "0-99999999"}) {
    EXPECT_THAT(ParseCpuList(text), ElementsAre());
  }
}

TEST(AffinityTest, NarrowsForAScopeAndNeverWidens) {
  const std::vector<int> all = AllowedCpus();
  {
    const ScopedAffinity narrow({all.back(), 8000});
    EXPECT_THAT(AllowedCpus(), ElementsAre(all.back()));
    EXPECT_EQ(ReadHostResources().cores(), 1);
    EXPECT_FALSE(ScopedAffinity({all.back() - 1}).applied());
  }
  EXPECT_EQ(AllowedCpus(), all);
}

TEST(NvidiaEvidenceTest, AGpuOnTheBusCountsAndABridgeDoesNot) {
  const ScratchFolder root;
  root.Write("sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de\n");
  root.Write("sys/bus/pci/devices/0000:01:00.0/class", "0x060400\n");
  EXPECT_THAT(FindNvidiaEvidence(root.path()).value_or(""),
              testing::Not(testing::HasSubstr("PCI")));
  root.Write("dev/nvidiactl", "");
  EXPECT_EQ(FindNvidiaEvidence(root.path()), "the NVIDIA kernel driver");
  root.Write("sys/bus/pci/devices/0000:01:00.0/class", "0x030200\n");
  EXPECT_EQ(FindNvidiaEvidence(root.path()), "an NVIDIA GPU at PCI address 0000:01:00.0");
}

TEST(NvidiaEvidenceTest, SaysWhyNoGpuIsFound) {
  const ScratchFolder root;
  const auto cause = [&] { return ExplainMissingNvidiaGpu(root.path()).cause; };
  if (!HasCudaBackEnd()) {
    EXPECT_THAT(cause(), testing::HasSubstr("built without CUDA"));
    return;
  }
  if (FindNvidiaEvidence(root.path())) GTEST_SKIP() << "this machine has the driver's library";
  unsetenv("KUBERNETES_SERVICE_HOST");
  unsetenv("CUDA_VISIBLE_DEVICES");
  EXPECT_THAT(cause(), testing::HasSubstr("no NVIDIA GPU on the PCI bus"));
  root.Write("sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de\n");
  root.Write("sys/bus/pci/devices/0000:01:00.0/class", "0x030200\n");
  EXPECT_THAT(cause(), testing::HasSubstr("kernel driver is not loaded"));
  root.Write("proc/driver/nvidia/version", "");
  EXPECT_THAT(cause(), testing::HasSubstr("libcuda.so.1 is missing"));
  root.Write(".dockerenv", "");
  EXPECT_THAT(cause(), testing::HasSubstr("container was not given"));
}

}  // namespace
}  // namespace xla_dev

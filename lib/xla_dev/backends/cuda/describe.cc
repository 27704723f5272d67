#include <algorithm>
#include <array>
#include <cstdlib>

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <nvrtc.h>

#include "xla_dev/backends/cuda/cublas.h"
#include "xla_dev/backends/cuda/cuda_executor.h"
#include "xla_dev/backends/cuda/cuda_platform.h"
#include "xla_dev/backends/cuda/driver.h"
#include "xla_dev/backends/cuda/nvml.h"
#include "xla_dev/base/affinity.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::cuda {
namespace {

std::string FormatUuid(const CUuuid& uuid) {
  const std::string hex = absl::BytesToHexString({uuid.bytes, sizeof uuid.bytes});
  return fmt::format("GPU-{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4),
                     hex.substr(16, 4), hex.substr(20));
}

std::string ReadPciFile(const DeviceDescription& description, const char* name) {
  return ReadSystemFile(fmt::format("/sys/bus/pci/devices/{}/{}", description.pci_address, name));
}

constexpr const char* kQueuesVariable = "CUDA_DEVICE_MAX_CONNECTIONS";
constexpr int kDefaultQueues = 8;

int Setting(const char* variable, int by_default) {
  const char* const text = std::getenv(variable);
  int value = 0;
  return text != nullptr && absl::SimpleAtoi(text, &value) ? value : by_default;
}

std::string OverlapLimits() {
  std::vector<std::string> limits;
  if (const int blocking = Setting("CUDA_LAUNCH_BLOCKING", 0); blocking != 0) {
    limits.push_back(fmt::format("CUDA_LAUNCH_BLOCKING={}", blocking));
  }
  for (const char* variable : {kQueuesVariable, "CUDA_DEVICE_MAX_COPY_CONNECTIONS"}) {
    const int queues = Setting(variable, kDefaultQueues);
    if (queues < kDefaultQueues) limits.push_back(fmt::format("{}={}", variable, queues));
  }
  return Join(limits, " and ");
}

absl::Status AddCapabilities(Context& context, DeviceDescription& description) {
  absl::Status status;
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    status.Update(CUDA_CALL(context, cuDeviceGetAttribute, &value, which, context.device()));
    return value;
  };
  description.compute_capability =
      fmt::format("{}.{}", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                  attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  description.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  description.max_threads_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  description.copy_engines = attribute(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT);
  description.work_queues = Setting(kQueuesVariable, kDefaultQueues);
  description.overlap_limits = OverlapLimits();
  description.cache_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  // Data moves on both edges of the clock, which is in kHz.
  description.peak_memory_bandwidth = int64_t{2000} *
                                      attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                                      attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;

  size_t free = 0;
  size_t total = 0;
  status.Update(CUDA_CALL(context, cuMemGetInfo, &free, &total));
  description.free_memory = static_cast<int64_t>(free);
  description.total_memory = static_cast<int64_t>(total);
  return status;
}

bool UsesMps(Context& context) {
  // CU_DEVICE_ATTRIBUTE_MPS_ENABLED, which drivers and headers before CUDA 12.3 do not know.
  constexpr auto kMpsEnabled = static_cast<CUdevice_attribute>(133);
  int enabled = 0;
  CUDA_CALL(context, cuDeviceGetAttribute, &enabled, kMpsEnabled, context.device()).IgnoreError();
  return enabled != 0 || std::getenv("CUDA_MPS_PIPE_DIRECTORY") != nullptr;
}

}  // namespace

absl::StatusOr<DeviceDescription> IdentifyDevice(const Driver& driver, int ordinal) {
  DeviceDescription description{.ordinal = ordinal,
                                .driver = "CUDA " + FormatVersion(driver.version)};
  CUdevice device = 0;
  XLA_DEV_RETURN_IF_ERROR(ToStatus(driver.cuDeviceGet(&device, ordinal), "cuDeviceGet"));
  std::array<char, 256> text{};
  constexpr int kLength = text.size() - 1;
  XLA_DEV_RETURN_IF_ERROR(
      ToStatus(driver.cuDeviceGetName(text.data(), kLength, device), "cuDeviceGetName"));
  description.name = text.data();
  XLA_DEV_RETURN_IF_ERROR(
      ToStatus(driver.cuDeviceGetPCIBusId(text.data(), kLength, device), "cuDeviceGetPCIBusId"));
  description.pci_address = Lowercase(text.data());
  CUuuid uuid{};
  XLA_DEV_RETURN_IF_ERROR(ToStatus(driver.cuDeviceGetUuid_v2(&uuid, device), "cuDeviceGetUuid"));
  description.uuid = FormatUuid(uuid);
  if (!absl::SimpleAtoi(ReadPciFile(description, "numa_node"), &description.numa_node))
    description.numa_node = -1;
  return description;
}

absl::StatusOr<DeviceDescription> Describe(Context& context, int ordinal) {
  XLA_DEV_ASSIGN_OR_RETURN(DeviceDescription description,
                           IdentifyDevice(context.driver(), ordinal));
  XLA_DEV_RETURN_IF_ERROR(AddCapabilities(context, description));
  description.near_cpus =
      ParseCpuList(description.numa_node < 0 ? "" : ReadPciFile(description, "local_cpulist"));
  AddNvmlFacts(description);
  const std::vector<int> allowed = AllowedCpus();
  std::erase_if(description.near_cpus,
                [&](int cpu) { return !std::ranges::binary_search(allowed, cpu); });
  description.pins_near_device = !description.near_cpus.empty();
  description.shared_through_mps = UsesMps(context);
  if (description.shared_through_mps) {
    description.trap_refusal = "the GPU is shared through MPS, where a fault hurts other clients";
  }
  return description;
}

std::string FormatVersion(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

Installation DescribeNvml() {
  Installation installation{.devices = static_cast<int>(NvidiaGpusOnBus().size())};
  if (const absl::StatusOr<std::unique_ptr<Nvml>> nvml = Nvml::Open(); nvml.ok()) {
    installation.versions["driver"] = (*nvml)->Text(NVML(nvmlSystemGetDriverVersion));
    installation.versions["NVML"] = (*nvml)->Text(NVML(nvmlSystemGetNVMLVersion));
    installation.devices =
        std::max<int>(installation.devices, (*nvml)->Get(NVML(nvmlDeviceGetCount_v2)).value_or(0));
  } else if (absl::IsDataLoss(nvml.status())) {
    installation.fault = Message(nvml.status());
  }
  return installation;
}

Installation DescribeDriver(const Driver& driver) {
  Installation installation = DescribeNvml();
  installation.versions["CUDA"] = FormatVersion(driver.version);
  int major = 0;
  int minor = 0;
  if (const auto nvrtc = SharedLibrary::OpenFromToolkit("libnvrtc.so", driver.version);
      nvrtc.ok()) {
    const auto version = XLA_DEV_FIND(*nvrtc, nvrtcVersion);
    if (version != nullptr && version(&major, &minor) == NVRTC_SUCCESS)
      installation.versions["NVRTC"] = fmt::format("{}.{}", major, minor);
  }
  if (const auto cublas = SharedLibrary::OpenFromToolkit("libcublas.so", driver.version);
      cublas.ok()) {
    installation.versions["cuBLAS"] = Cublas::VersionOf(*cublas);
  }
  std::erase_if(installation.versions, [](const auto& version) { return version.second.empty(); });
  return installation;
}

}  // namespace xla_dev::cuda

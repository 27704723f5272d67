#include "backends/cuda/describe.h"

#include <array>
#include <cstdlib>

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include "backends/cuda/nvml.h"
#include "base/affinity.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"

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

int WorkQueues() {
  constexpr int kDefault = 8;
  const char* const setting = std::getenv("CUDA_DEVICE_MAX_CONNECTIONS");
  int queues = 0;
  return setting != nullptr && absl::SimpleAtoi(setting, &queues) ? queues : kDefault;
}

absl::Status AddIdentity(Context& context, DeviceDescription& description) {
  std::array<char, 256> text{};
  constexpr int kLength = text.size() - 1;
  RETURN_IF_ERROR(CUDA_CALL(context, cuDeviceGetName, text.data(), kLength, context.device()));
  description.name = text.data();
  RETURN_IF_ERROR(CUDA_CALL(context, cuDeviceGetPCIBusId, text.data(), kLength, context.device()));
  description.pci_address = Lowercase(text.data());
  CUuuid uuid{};
  RETURN_IF_ERROR(CUDA_CALL(context, cuDeviceGetUuid_v2, &uuid, context.device()));
  description.uuid = FormatUuid(uuid);
  if (!absl::SimpleAtoi(ReadPciFile(description, "numa_node"), &description.numa_node)) {
    description.numa_node = -1;
  }
  return absl::OkStatus();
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
  description.work_queues = WorkQueues();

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

absl::StatusOr<DeviceDescription> Describe(Context& context, int ordinal) {
  const int version = context.driver().version;
  DeviceDescription description{
      .ordinal = ordinal, .driver = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10)};
  RETURN_IF_ERROR(AddIdentity(context, description));
  RETURN_IF_ERROR(AddCapabilities(context, description));
  AddNvmlFacts(description);
  description.pins_near_device = ScopedAffinity(CpusNear(description)).applied();
  if (UsesMps(context)) {
    description.trap_refusal = "the GPU is shared through MPS, where a fault hurts other clients";
  }
  return description;
}

std::vector<int> CpusNear(const DeviceDescription& description) {
  if (description.numa_node < 0) return {};
  return ParseCpuList(ReadPciFile(description, "local_cpulist"));
}

}  // namespace xla_dev::cuda

#include "backends/cuda/nvml.h"

#include <array>
#include <string>

#include <fmt/core.h>

#include "backends/cuda/shared_library.h"

namespace xla_dev::cuda {
namespace {

// The toolkit may come without nvml.h, so each call spells out its own parameter types.
using NvmlDevice = struct NvmlDeviceOpaque*;

template <typename... Args>
bool Call(const SharedLibrary& nvml, const char* name, Args... args) {
  const auto function = nvml.Find<int(Args...)>(name);
  return function != nullptr && function(args...) == 0;
}

template <typename... Args>
std::string Text(const SharedLibrary& nvml, const char* name, Args... args) {
  std::array<char, 128> text{};
  return Call(nvml, name, args..., text.data(), unsigned{text.size() - 1}) ? text.data() : "";
}

}  // namespace

void AddNvmlFacts(DeviceDescription& description) {
  const absl::StatusOr<SharedLibrary> nvml = SharedLibrary::Open("libnvidia-ml.so.1");
  if (!nvml.ok() || !Call(*nvml, "nvmlInit_v2")) return;

  if (const std::string release = Text(*nvml, "nvmlSystemGetDriverVersion"); !release.empty()) {
    description.driver = fmt::format("{} ({})", release, description.driver);
  }
  // NVML numbers devices in its own way, so the address is what ties them to CUDA's.
  NvmlDevice device = nullptr;
  if (Call(*nvml, "nvmlDeviceGetHandleByPciBusId_v2", description.pci_address.c_str(), &device)) {
    description.serial = Text(*nvml, "nvmlDeviceGetSerial", device);
    description.vbios = Text(*nvml, "nvmlDeviceGetVbiosVersion", device);
    unsigned generation = 0;
    unsigned width = 0;
    if (Call(*nvml, "nvmlDeviceGetMaxPcieLinkGeneration", device, &generation) &&
        Call(*nvml, "nvmlDeviceGetMaxPcieLinkWidth", device, &width)) {
      description.link = fmt::format("PCIe Gen{} x{}", generation, width);
    }
  }
  Call(*nvml, "nvmlShutdown");
}

}  // namespace xla_dev::cuda

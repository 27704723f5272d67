#include <cstdlib>
#include <filesystem>
#include <vector>

#include "xla_dev/backends/cuda/cuda_platform.h"
#include "xla_dev/backends/cuda/shared_library.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

bool Exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool HasDriverLibrary() {
  return !absl::IsNotFound(cuda::SharedLibrary::OpenFromDriver("libcuda.so.1").status());
}

}  // namespace

std::vector<std::string> NvidiaGpusOnBus(const std::string& root) {
  constexpr std::string_view kNvidia = "0x10de";
  // NVIDIA also makes bridges and audio devices.
  constexpr std::string_view kDisplayClass = "0x03";

  std::vector<std::string> addresses;
  std::error_code error;
  for (std::filesystem::directory_iterator device(root + "/sys/bus/pci/devices", error), end;
       !error && device != end; device.increment(error)) {
    const bool is_virtual_function = Exists(device->path() / "physfn");
    if (ReadSystemFile(device->path() / "vendor") == kNvidia && !is_virtual_function &&
        ReadSystemFile(device->path() / "class").starts_with(kDisplayClass)) {
      addresses.push_back(device->path().filename());
    }
  }
  return addresses;
}

std::optional<std::string> FindNvidiaEvidence(const std::string& root) {
  if (const std::vector<std::string> gpus = NvidiaGpusOnBus(root); !gpus.empty()) {
    return "an NVIDIA GPU at PCI address " + gpus.front();
  }
  if (Exists(root + "/proc/driver/nvidia") || Exists(root + "/dev/nvidiactl"))
    return "the NVIDIA kernel driver";
  if (HasDriverLibrary()) return "the NVIDIA driver library";
  return std::nullopt;
}

Advice ExplainMissingNvidiaGpu(const std::string& root) {
  if (!HasCudaBackEnd())
    return {"xla-dev was built without CUDA",
            "build it with the CUDA Toolkit. To check the CPU, pass --platform host"};
  const size_t on_bus = NvidiaGpusOnBus(root).size();
  const std::string gpus = "the PCI bus has " + FormatCount(on_bus, "NVIDIA GPU");
  const bool in_container = Exists(root + "/.dockerenv") || Exists(root + "/run/.containerenv") ||
                            Exists(root + "/.singularity.d") ||
                            std::getenv("KUBERNETES_SERVICE_HOST") != nullptr;
  if (const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
      visible != nullptr && *visible == 0) {
    return {"CUDA_VISIBLE_DEVICES is empty, which hides every GPU", "unset it"};
  }
  if (on_bus == 0 && !HasDriverLibrary()) {
    return {"there is no NVIDIA GPU on the PCI bus",
            "check that the card is seated and powered, or passed to this virtual machine. To "
            "check the CPU, pass --platform host"};
  }
  if (on_bus > 0 && in_container && !Exists(root + "/dev/nvidiactl")) {
    return {gpus + ", but this container was not given the devices",
            "start it with --gpus all, or ask Kubernetes for nvidia.com/gpu"};
  }
  if (on_bus > 0 && !Exists(root + "/proc/driver/nvidia")) {
    return {gpus + ", but the NVIDIA kernel driver is not loaded",
            "install the driver, and look for NVRM in dmesg"};
  }
  if (!HasDriverLibrary()) {
    return {gpus + ", but the driver's library libcuda.so.1 is missing",
            "install the driver's compute libraries; in a container, add compute to "
            "NVIDIA_DRIVER_CAPABILITIES"};
  }
  return {gpus + ", and the driver is installed but does not start",
          "follow the message, run nvidia-smi, and look for NVRM in dmesg"};
}

}  // namespace xla_dev

#include <filesystem>

#include "backends/cuda/cuda_platform.h"
#include "backends/cuda/shared_library.h"
#include "base/files.h"

namespace xla_dev {

std::optional<std::string> FindNvidiaEvidence(const std::string& root) {
  namespace fs = std::filesystem;
  constexpr std::string_view kNvidia = "0x10de";
  constexpr std::string_view kDisplayClass =
      "0x03";  // NVIDIA also makes bridges and audio devices.

  std::error_code error;
  for (fs::directory_iterator device(root + "/sys/bus/pci/devices", error), end;
       !error && device != end; device.increment(error)) {
    if (ReadSystemFile(device->path() / "vendor") == kNvidia &&
        ReadSystemFile(device->path() / "class").starts_with(kDisplayClass)) {
      return "an NVIDIA GPU at PCI address " + device->path().filename().string();
    }
  }
  if (fs::exists(root + "/proc/driver/nvidia", error) ||
      fs::exists(root + "/dev/nvidiactl", error)) {
    return "the NVIDIA kernel driver";
  }
  if (!absl::IsNotFound(cuda::SharedLibrary::Open("libcuda.so.1").status())) {
    return "the NVIDIA driver library";
  }
  return std::nullopt;
}

}  // namespace xla_dev

#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "xla_dev/backends/cuda/shared_library.h"
#include "xla_dev/stream_executor/device_description.h"

namespace xla_dev::cuda {

using NvmlDevice = struct NvmlDeviceOpaque*;

// A reference to the initialised management library. NVML is optional, and each query can fail
// alone: with Unimplemented if it is not supported, and with DataLoss if the GPU or the driver is
// broken.
class Nvml {
 public:
  static absl::StatusOr<std::unique_ptr<Nvml>> Open();

  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  // The toolkit may come without nvml.h, so each call's arguments must have its parameters' types.
  template <typename... Args>
  absl::Status Call(const char* name, Args... args) const {
    constexpr int kFunctionNotFound = 13;
    const auto function = library_.Find<int(Args...)>(name);
    return StatusOf(function != nullptr ? function(args...) : kFunctionNotFound, name);
  }

  // For a query whose last parameter takes the answer.
  template <typename T, typename... Args>
  absl::StatusOr<T> Get(const char* name, Args... args) const {
    T answer{};
    if (absl::Status status = Call(name, args..., &answer); !status.ok()) return status;
    return answer;
  }

  // Empty if there is no answer.
  template <typename... Args>
  std::string Text(const char* name, Args... args) const {
    std::string text(128, '\0');
    if (!Call(name, args..., text.data(), static_cast<unsigned>(text.size() - 1)).ok()) return "";
    return text.substr(0, text.find('\0'));
  }

  // NVML numbers devices in its own way, so the address is what ties them to CUDA's.
  absl::StatusOr<NvmlDevice> Find(const std::string& pci_address) const {
    return Get<NvmlDevice>("nvmlDeviceGetHandleByPciBusId_v2", pci_address.c_str());
  }

  static absl::Status StatusOf(int result, const char* call);

 private:
  explicit Nvml(SharedLibrary library) : library_(library) {}

  const SharedLibrary library_;
  bool initialised_ = false;
};

// Adds what only NVML knows of the device at `description.pci_address`: the driver's release, the
// serial number, the VBIOS and the link. Any may be missing.
void AddNvmlFacts(DeviceDescription& description);

}  // namespace xla_dev::cuda

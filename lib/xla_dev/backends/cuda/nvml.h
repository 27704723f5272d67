#pragma once

#include <memory>
#include <string>
#include <tuple>

#include <absl/status/statusor.h>
#include <nvml.h>

#include "xla_dev/backends/cuda/shared_library.h"
#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/device_description.h"
#include "xla_dev/stream_executor/health_monitor.h"

// Names a function for Nvml's calls, with the type that nvml.h gives it.
#define NVML(function) NvmlFunction<decltype(function)>(#function)

namespace xla_dev::cuda {

template <typename Function>
struct NvmlFunction {
  constexpr explicit NvmlFunction(const char* symbol) : name(symbol) {}
  const char* name;
};

// A reference to the initialised management library. NVML is optional, and each query can fail
// alone: with Unimplemented if it is not supported, with Unavailable if the driver is too old, and
// with DataLoss if the GPU or the driver is broken.
class Nvml {
 public:
  static absl::StatusOr<std::unique_ptr<Nvml>> Open();

  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  template <typename Function, typename... Args>
  absl::Status Call(NvmlFunction<Function> function, Args... args) const {
    Function* const found = library_.Find<Function>(function.name);
    return StatusOf(found != nullptr ? found(args...) : NVML_ERROR_FUNCTION_NOT_FOUND,
                    function.name);
  }

  // For a query whose last parameter takes the answer.
  template <typename... Parameters, typename... Args>
  auto Get(NvmlFunction<nvmlReturn_t(Parameters...)> query, Args... args) const {
    using Answer =
        std::remove_pointer_t<std::tuple_element_t<sizeof...(Args), std::tuple<Parameters...>>>;
    Answer answer{};
    const absl::Status status = Call(query, args..., &answer);
    return status.ok() ? absl::StatusOr<Answer>(answer) : status;
  }

  // Empty if there is no answer.
  template <typename Function, typename... Args>
  std::string Text(NvmlFunction<Function> query, Args... args) const {
    std::string text(128, '\0');
    if (!Call(query, args..., text.data(), static_cast<unsigned>(text.size() - 1)).ok()) return "";
    return text.substr(0, text.find('\0'));
  }

  // NVML numbers devices in its own way, so the address is what ties them to CUDA's.
  absl::StatusOr<nvmlDevice_t> Find(const std::string& pci_address) const {
    return Get(NVML(nvmlDeviceGetHandleByPciBusId_v2), pci_address.c_str());
  }

  static absl::Status StatusOf(nvmlReturn_t result, const char* call);

 private:
  explicit Nvml(SharedLibrary library) : library_(library) {}

  const SharedLibrary library_;
  bool initialised_ = false;
};

// Adds what only NVML knows of the device at `description.pci_address`: the driver's release, the
// serial number, the VBIOS, the link and the CPUs near it. Any may be missing.
void AddNvmlFacts(DeviceDescription& description);

// One GPU in NVML, and the forms that its queries take.
struct NvmlDevice {
  template <typename Function, typename... Args>
  absl::Status Call(Function query, Args... args) const {
    return nvml->Call(query, handle, args...);
  }

  template <typename Function, typename... Args>
  absl::StatusOr<double> Number(Function query, Args... args) const {
    XLA_DEV_ASSIGN_OR_RETURN(const auto answer, nvml->Get(query, handle, args...));
    return static_cast<double>(answer);
  }

  // `scope` is the link, for a field of one.
  absl::StatusOr<double> Field(unsigned field, unsigned scope = 0) const;
  absl::StatusOr<double> Celsius() const;

  // "Not supported" means that there is no such part only from an NVML that answers other queries.
  absl::Status AbsentOrUnknown(const absl::Status& error, const char* part) const;

  std::unique_ptr<Nvml> nvml;
  nvmlDevice_t handle;
};

// Whether NVML does not know the query, field or link, as opposed to failing to answer.
inline bool IsRefusal(const absl::Status& error) {
  return absl::IsUnimplemented(error) || absl::IsInvalidArgument(error);
}

// The gauges of NVLink, its fabric and C2C.
absl::StatusOr<double> ReadLinkGauge(const NvmlDevice& device, Gauge gauge);
absl::StatusOr<double> NvLinkRateTo(const NvmlDevice& device, const std::string& pci_address);

// As CUDA and /sys spell it.
std::string FormatPciAddress(const nvmlPciInfo_t& pci);

}  // namespace xla_dev::cuda

#pragma once

#include <memory>
#include <string>

#include "xla_dev/backends/cuda/nvml.h"
#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/health_monitor.h"

namespace xla_dev::cuda {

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

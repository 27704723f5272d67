#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "xla_dev/backends/cuda/driver.h"
#include "xla_dev/stream_executor/health_monitor.h"
#include "xla_dev/stream_executor/platform.h"

namespace xla_dev::cuda {

// What needs neither a context nor NVML.
absl::StatusOr<DeviceDescription> IdentifyDevice(const Driver& driver, int ordinal);

// "13.0" for 13000.
std::string FormatVersion(int version);

Installation DescribeNvml();
Installation DescribeDriver(const Driver& driver);

absl::StatusOr<DeviceDescription> Describe(Context& context, int ordinal);

absl::StatusOr<std::unique_ptr<HealthMonitor>> OpenNvmlMonitor(const std::string& pci_address);

}  // namespace xla_dev::cuda

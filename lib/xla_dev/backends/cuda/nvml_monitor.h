#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "xla_dev/stream_executor/health_monitor.h"

namespace xla_dev::cuda {

absl::StatusOr<std::unique_ptr<HealthMonitor>> OpenNvmlMonitor(const std::string& pci_address);

}  // namespace xla_dev::cuda

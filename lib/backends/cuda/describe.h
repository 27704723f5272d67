#pragma once

#include <vector>

#include <absl/status/statusor.h>

#include "backends/cuda/context.h"
#include "stream_executor/device_description.h"

namespace xla_dev::cuda {

absl::StatusOr<DeviceDescription> Describe(Context& context, int ordinal);

// The CPUs on the device's NUMA node. Empty if the system does not say.
std::vector<int> CpusNear(const DeviceDescription& description);

}  // namespace xla_dev::cuda

#pragma once

#include "stream_executor/device_description.h"

namespace xla_dev::cuda {

// Adds what only NVML knows of the device at `description.pci_address`: the driver's release, the
// serial number, the VBIOS and the link. NVML is optional, and any answer may be missing.
void AddNvmlFacts(DeviceDescription& description);

}  // namespace xla_dev::cuda

#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "reports/model/context.h"
#include "scenarios/worker/protocol.h"
#include "xla_dev/stream_executor/platform.h"

namespace xla_dev {

// Opens the devices that `request` names, in this process.
absl::StatusOr<DeviceList> ListDevices(Platform& platform, const Request& request);

// The same, in a worker.
absl::StatusOr<DeviceList> RequestDevices(const Request& request);

// Leaves out what is not known.
Facts DeviceFacts(const DeviceDescription& device);

// A sentence, or nothing if the device is ours alone.
std::string DescribeSharing(const DeviceDescription& device);

// "cuda:0  NVIDIA H100 · 80 GiB · PCIe Gen5 x16 · driver 580.159 (CUDA 13.0)".
std::string DeviceHeadline(const std::string& platform, const DeviceDescription& device);

}  // namespace xla_dev

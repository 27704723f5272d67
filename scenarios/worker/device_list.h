#pragma once

#include <string>

#include <absl/status/statusor.h>

#include "reports/model/context.h"
#include "scenarios/worker/worker.h"
#include "xla_dev/stream_executor/platform.h"

namespace xla_dev {

struct UnusableDevice {
  int ordinal = 0;
  std::string cause;
};

struct DeviceList {
  std::string platform;
  std::vector<DeviceDescription> devices;
  std::vector<UnusableDevice> unusable;
  int visible = 0;
  int installed = 0;  // In the machine, visible or not; 0 if unknown.
};

struct DeviceRequest {
  std::string platform;  // Empty for the default.
  // With none, the list ends at the first usable device, unless it is of `all_devices`.
  std::vector<int> ordinals;
  bool all_devices = false;
  // Whether to try the libraries for these, which are slow to load.
  bool compiles = false;
  bool multiplies = false;
  Nanos timeout = 0;
};

inline constexpr const char* kDevicesService = "devices";
absl::Status ServeDevices(Worker& worker);

// Opens the devices that `request` names, in this process.
absl::StatusOr<DeviceList> ListDevices(Platform& platform, const DeviceRequest& request);

// The same, in a worker.
absl::StatusOr<DeviceList> RequestDevices(const DeviceRequest& request);

// Leaves out what is not known.
Facts DeviceFacts(const DeviceDescription& device);

// A sentence, or nothing if the device is ours alone.
std::string DescribeSharing(const DeviceDescription& device);

// "cuda:0  NVIDIA H100 · 80 GiB · PCIe Gen5 x16 · driver 580.159 (CUDA 13.0)".
std::string DeviceHeadline(const std::string& platform, const DeviceDescription& device);

}  // namespace xla_dev

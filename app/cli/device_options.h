#pragma once

#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "scenarios/worker/protocol.h"

namespace xla_dev {

// The flags of commands that use a device, as typed.
struct DeviceOptions {
  std::optional<std::string> platform;
  std::optional<std::string> devices;
  std::optional<std::string> timeout;
};

// 0 if there is none.
absl::StatusOr<Nanos> ParseTimeout(const DeviceOptions& options);

absl::StatusOr<Request> ParseDeviceOptions(const DeviceOptions& options);

// Reports why no device could be opened, and returns the exit code.
int ComplainOfDevices(const absl::Status& error, const DeviceOptions& options);

}  // namespace xla_dev

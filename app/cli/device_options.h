#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "app/cli/command.h"
#include "scenarios/cluster/ranks.h"
#include "scenarios/worker/device_list.h"

namespace xla_dev {

// The flags of commands that use a device, as typed.
struct DeviceOptions {
  std::optional<std::string> platform;
  std::optional<std::string> devices;
  std::optional<std::string> timeout;
  std::optional<std::string> plugin;
  std::optional<std::string> python;
};

// 0 if there is none.
absl::StatusOr<Nanos> ParseTimeout(const DeviceOptions& options);

absl::StatusOr<DeviceRequest> ParseDeviceOptions(const DeviceOptions& options);

// Reports why no device could be opened, and returns the exit code.
int ComplainOfDevices(const absl::Status& error, const DeviceOptions& options);

// The same for an engine. A file that is no plug-in or no Python is bad input. An engine that is
// missing or broken is not.
int ComplainOfEngine(const absl::Status& error);

Flag PlatformFlag(DeviceOptions& options);
// `help` says what it is for.
Flag PluginFlag(DeviceOptions& options, const std::string& help);
Flag PythonFlag(DeviceOptions& options, const std::string& help);
Flag DevicesFlag(DeviceOptions& options, const std::string& by_default);
Flag OneDeviceFlag(DeviceOptions& options);

// For the commands whose ranks work together.
struct ClusterFlags {
  // Finds what is wrong with them or with the launch, before any rank waits for another.
  absl::Status Check(const Rank& rank) const;

  Flag RendezvousFlag();
  Flag InterfaceFlag();

  std::optional<std::string> rendezvous;
  std::optional<std::string> interface;
};

}  // namespace xla_dev

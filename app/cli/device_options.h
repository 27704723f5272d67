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

// The flags of commands that use a device.
struct DeviceOptions {
  // The request, with the timeout for opening the devices filled in.
  DeviceRequest Request() const;

  Flag PlatformFlag();
  Flag PluginFlag(const std::string& help);
  Flag PythonFlag(const std::string& help);
  Flag DevicesFlag(const std::string& by_default);
  Flag OneDeviceFlag();
  Flag TimeoutFlag(const std::string& help);

  DeviceRequest devices;
  std::optional<Nanos> timeout;
  std::optional<std::string> plugin;
  std::optional<std::string> python;
};

// Reports why no device could be opened, and returns the exit code.
int ComplainOfDevices(const absl::Status& error, const DeviceOptions& options);

// Reports why an engine could not be used. A file that is no plug-in or no Python is bad input. An
// engine that is missing or broken is not.
int ComplainOfEngine(const absl::Status& error);

// The flags of commands whose ranks work together.
struct ClusterFlags {
  // Finds what is wrong with the flags or with the launch, before any rank waits for another.
  absl::Status Check(const Rank& rank) const;

  Flag RendezvousFlag();
  Flag InterfaceFlag();

  std::optional<std::string> rendezvous;
  std::optional<std::string> interface;
};

}  // namespace xla_dev

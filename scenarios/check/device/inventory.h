#pragma once

#include <vector>

#include "scenarios/check/device/health.h"
#include "scenarios/check/run_checks.h"

// Which devices the node has, and which driver.
namespace xla_dev::check {

struct Inventory {
  std::vector<DeviceDescription> devices;  // Only the visible devices.
  Installation installation;
  std::vector<std::vector<GaugeLog>> gauges;  // For each device, from a SensorProbe.
};

struct InventoryProbe {
  using Reply = Inventory;
  static absl::StatusOr<Reply> Run(Prober& prober);
};

// Identifies every device and reads its gauges, each on a thread of its own. A device that takes
// too long is reported as lost and its thread is left running, so the worker must be killed.
struct SensorProbe {
  using Reply = Inventory;
  static absl::StatusOr<Reply> Run(Prober& prober);
};

CheckResult JudgeDriver(const Installation& installation, const std::string& system);
CheckResult JudgeDeviceCount(int visible, int installed, const CheckOptions& options);

// The checks device_count and driver, where looking for devices has ended in `error`.
std::vector<CheckResult> JudgeNoDevice(const absl::Status& error, int on_bus,
                                       const CheckOptions& options);

}  // namespace xla_dev::check

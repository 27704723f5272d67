#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>

namespace xla_dev {

// What a device can say of itself.
enum class Gauge : uint8_t {
  // These change from moment to moment, and are quick to read.
  kThrottleReasons,  // ThrottleReason bits.
  kXid,              // The next critical error since the monitor was opened, or 0.
  kCelsius,
  kWatts,
  kCoreMegahertz,
  kMemoryMegahertz,
  kLinkGeneration,
  kLinkWidth,

  kBestLinkGeneration,  // That both the device and its slot support.
  kBestLinkWidth,
  kOwnLinkGeneration,  // That the device supports.
  kLinkReplays,
  kSlowdownCelsius,
  kLimitWatts,
  kDefaultLimitWatts,
  kTopCoreMegahertz,
  kProcesses,
  kEccEnabled,
  kCorrectedErrors,  // Since the driver was loaded.
  kUncorrectedErrors,
  kRemappedRows,  // For uncorrectable errors.
  kRemapPending,
  kRemapFailed,
  kRetiredPages,
  kRetirementPending,
  kUnrepairableMemory,
  kSramThresholdExceeded,
  kRepairPending,   // Of a memory channel or a group of cores.
  kRecoveryAction,  // What the driver asks for: a RecoveryAction, or a newer one.
  kPartitioned,     // Into MIG instances, which hides some of the others.

  // These are of the links other than PCIe.
  kNvLinks,
  kNvLinksUp,
  kNvLinkErrors,
  kNvLinkMendedRecoveries,  // Successful recoveries; 0 if the device does not tell them apart.
  kNvLinkRecoveries,        // Failed recoveries; all of them if it does not.
  kFabricReady,
  kFabricFaults,  // FabricFault bits.
  kC2cLinks,      // To the CPU, in place of PCIe.
  kC2cLinksUp,
  kC2cBytesPerSecond,
};

inline constexpr int kQuickGauges = static_cast<int>(Gauge::kLinkWidth) + 1;
inline constexpr int kGauges = static_cast<int>(Gauge::kC2cBytesPerSecond) + 1;

// Why the clocks are held down. Idling and settings that the owner chose are not among them.
enum ThrottleReason : uint8_t {
  kPowerCap = 1,  // Usual under load.
  kThermalSlowdown = 2,
  kPowerBrake = 4,
  kHardwareSlowdown = 8,
};

enum FabricFault : uint8_t {
  kDegradedBandwidth = 1,
  kRouteRecovery = 2,
  kUnhealthyRoute = 4,
  kTimeoutRecovery = 8,
  kWrongConfiguration = 16,
};

enum class RecoveryAction : uint8_t { kNone, kReset, kReboot, kDrainPeers, kDrainAndReset };

// "thermal slowdown and the power cap".
std::string DescribeThrottling(int reasons);

// Reads a device's sensors and counters, and changes nothing. It needs no open device, so it works
// where that has hung or died. Not thread-safe.
class HealthMonitor {
 public:
  virtual ~HealthMonitor() = default;

  // NotFound: the device has no such part. DataLoss: the device is lost, which is a finding. Any
  // other error leaves the reading unknown.
  virtual absl::StatusOr<double> Read(Gauge gauge) = 0;

  // In bytes a second one way, over the NVLinks that lead to that device or to a switch.
  virtual absl::StatusOr<double> NvLinkRateTo(const std::string& /*pci_address*/) { return 0; }
};

}  // namespace xla_dev

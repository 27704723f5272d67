#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "reports/model/quantity.h"

namespace xla_dev::check {

// The level of `check --passive`, whose checks every other level makes too.
inline constexpr int kPassiveLevel = 0;

// The checks, in the order in which they are shown. Each has a line in kCheckKinds.
enum class Check : uint8_t {
  kDriver,
  kDeviceCount,
  kLimits,
  kNodeFiles,
  kRecord,
  kKernelLog,
  kSxid,
  kIbPorts,
  kIbRate,
  kIbTotalRate,
  kIbWidth,
  kIbErrors,
  kHostMemory,
  kHostErrors,
  kNetwork,
  kNetworkPath,
  kNetworkUplink,
  kNetworkRanks,
  kOpen,
  kLaunch,
  kOrdering,
  kArithmetic,
  kCopies,
  kRecovery,
  kRelease,
  kManagement,
  kOtherProcesses,
  kEcc,
  kRowRemap,
  kRetiredPages,
  kMemoryFlags,
  kRecoveryAction,
  kThrottle,
  kXid,
  kNvlink,
  kNvlinkErrors,
  kFabric,
  kC2c,
  kLinkWidth,
  kPcieErrors,
  kMemoryPattern,
  kMemoryBandwidth,
  kLaunchLatency,
  kLinkGeneration,
  kLinkReplays,
  kUploadBandwidth,
  kDownloadBandwidth,
  kDuplexBandwidth,
  kUploadTogether,
  kDownloadTogether,
  kDuplexTogether,
  kNuma,
  kPeer,
  kAllReduce,
  kSiblings,
  kBurnIn,
  kSlowdown,
  kTensorCores,
  kBf16Rate,
  kTf32Rate,
  kFp8Rate,
  kTemperature,
  kPower,
  kPowerShare,
  kClock,
  kProgramResults,
  kProgramSpeed,
  kPluginOpen,
  kPluginVersion,
  kPluginAttributes,
  kPluginDevices,
  kPluginBuffers,
  kPluginRefusals,
  kPluginUploads,
  kPluginCompiling,
  kPluginTypes,
  kPluginLayouts,
  kPluginDonation,
  kPluginErrors,
  kPluginAllReduce,
  kPluginRelease
};

// How long the node's record keeps a failure. A recorded repair ends any of them.
enum class Retention : uint8_t {
  kNotKept,      // The failure is not the node's own.
  kWhileSeen,    // The failure is a state that every check reads again.
  kUntilReboot,  // The failure is an event, whose evidence may be lost.
  kUntilRetest,  // The failure shows only under load, and a reboot does not cure it.
};

struct CheckKind {
  enum class Scope : uint8_t { kNode, kDevice, kGpu, kProgram, kPlugin };
  // How the expected value bounds the result. A limits file can set a floor or a ceiling.
  enum class Bound : uint8_t { kNone, kFloor, kCeiling };

  // Whether `value` is within `expected`. Never true if either is not a number.
  bool Meets(double value, double expected) const;

  Check id;
  std::string_view name;
  int level;
  Scope scope;
  Retention retention;
  Quantity quantity = Quantity::kNone;
  Bound bound = Bound::kNone;
  // How much worse than similar devices an outlier must be; 0 if outliers are not looked for.
  double least_gap = 0;
};

inline constexpr auto kCheckKinds = [] {
  using enum CheckKind::Scope;
  using enum Quantity;
  using enum Retention;
  constexpr CheckKind::Bound kFloor = CheckKind::Bound::kFloor;
  constexpr CheckKind::Bound kCeiling = CheckKind::Bound::kCeiling;
  return std::to_array<CheckKind>({
      {Check::kDriver, "driver", 0, kNode, kWhileSeen},
      {Check::kDeviceCount, "device_count", 0, kNode, kWhileSeen, kCount},
      {Check::kLimits, "limits", 0, kNode, kNotKept},
      {Check::kNodeFiles, "node_files", 0, kNode, kWhileSeen},
      {Check::kRecord, "record", 0, kNode, kNotKept},
      {Check::kKernelLog, "kernel_log", 0, kNode, kUntilReboot},
      {Check::kSxid, "sxid", 0, kNode, kUntilReboot},
      {Check::kIbPorts, "ib_ports", 0, kNode, kWhileSeen, kCount, kFloor},
      {Check::kIbRate, "ib_rate", 0, kNode, kWhileSeen, kBitRate, kFloor},
      {Check::kIbTotalRate, "ib_total_rate", 0, kNode, kWhileSeen, kBitRate, kFloor},
      {Check::kIbWidth, "ib_width", 0, kNode, kWhileSeen, kCount, kFloor},
      {Check::kIbErrors, "ib_errors", 0, kNode, kUntilReboot},
      {Check::kHostMemory, "host_memory", 0, kNode, kUntilReboot},
      {Check::kHostErrors, "host_errors", 0, kNode, kUntilReboot},
      {Check::kNetwork, "network", 1, kNode, kUntilRetest, kByteRate, kFloor},
      {Check::kNetworkPath, "network_path", 1, kNode, kNotKept},
      {Check::kNetworkUplink, "network_uplink", 1, kNode, kNotKept},
      {Check::kNetworkRanks, "network_ranks", 1, kNode, kNotKept},
      {Check::kOpen, "open", 1, kDevice, kUntilRetest},
      {Check::kLaunch, "launch", 1, kDevice, kUntilRetest},
      {Check::kOrdering, "ordering", 1, kDevice, kUntilRetest},
      {Check::kArithmetic, "arithmetic", 1, kDevice, kUntilRetest},
      {Check::kCopies, "copies", 1, kDevice, kUntilRetest},
      {Check::kRecovery, "recovery", 1, kDevice, kUntilRetest},
      {Check::kRelease, "release", 1, kDevice, kUntilRetest},
      {Check::kManagement, "management", 0, kGpu, kWhileSeen},
      {Check::kOtherProcesses, "other_processes", 1, kGpu, kNotKept, kCount, kCeiling},
      {Check::kEcc, "ecc", 0, kGpu, kWhileSeen, kCount, kCeiling},
      {Check::kRowRemap, "row_remap", 0, kGpu, kWhileSeen, kCount, kCeiling},
      {Check::kRetiredPages, "retired_pages", 0, kGpu, kWhileSeen, kCount, kCeiling},
      {Check::kMemoryFlags, "memory_flags", 0, kGpu, kWhileSeen},
      {Check::kRecoveryAction, "recovery_action", 0, kGpu, kWhileSeen},
      {Check::kThrottle, "throttle", 0, kGpu, kUntilRetest},
      {Check::kXid, "xid", 0, kGpu, kUntilReboot},
      {Check::kNvlink, "nvlink", 0, kGpu, kWhileSeen, kCount, kFloor},
      {Check::kNvlinkErrors, "nvlink_errors", 0, kGpu, kUntilRetest, kCount, kCeiling},
      {Check::kFabric, "fabric", 0, kGpu, kWhileSeen},
      {Check::kC2c, "c2c", 0, kGpu, kWhileSeen, kCount, kFloor},
      {Check::kLinkWidth, "link_width", 0, kGpu, kWhileSeen, kCount, kFloor},
      // The node has a pcie_errors check too, for its devices other than GPUs.
      {Check::kPcieErrors, "pcie_errors", 0, kGpu, kUntilReboot},

      {Check::kMemoryPattern, "memory_pattern", 2, kDevice, kUntilRetest, kBytes, kFloor},
      {Check::kMemoryBandwidth, "memory_bandwidth", 2, kDevice, kUntilRetest, kByteRate, kFloor,
       0.05},
      {Check::kLaunchLatency, "launch_latency", 2, kDevice, kUntilRetest, kTime, kCeiling, 0.25},
      {Check::kLinkGeneration, "link_generation", 2, kGpu, kUntilRetest, kCount, kFloor},
      {Check::kLinkReplays, "link_replays", 2, kGpu, kUntilRetest, kCount, kCeiling},
      {Check::kUploadBandwidth, "upload_bandwidth", 2, kGpu, kUntilRetest, kByteRate, kFloor, 0.05},
      {Check::kDownloadBandwidth, "download_bandwidth", 2, kGpu, kUntilRetest, kByteRate, kFloor,
       0.05},
      {Check::kDuplexBandwidth, "duplex_bandwidth", 2, kGpu, kUntilRetest, kByteRate, kFloor, 0.1},
      {Check::kUploadTogether, "upload_together", 2, kGpu, kUntilRetest, kByteRate, kFloor},
      {Check::kDownloadTogether, "download_together", 2, kGpu, kUntilRetest, kByteRate, kFloor},
      {Check::kDuplexTogether, "duplex_together", 2, kGpu, kUntilRetest, kByteRate, kFloor},
      {Check::kNuma, "numa", 2, kGpu, kNotKept},
      {Check::kPeer, "peer", 2, kGpu, kUntilRetest, kByteRate, kFloor, 0.1},
      {Check::kAllReduce, "all_reduce", 2, kNode, kUntilRetest, kByteRate, kFloor},
      {Check::kSiblings, "siblings", 2, kGpu, kUntilRetest, kShare, kFloor},

      {Check::kBurnIn, "burn_in", 3, kDevice, kUntilRetest, kFlopRate, kFloor, 0.1},
      {Check::kSlowdown, "slowdown", 3, kDevice, kUntilRetest, kShare, kCeiling},
      {Check::kTensorCores, "tensor_cores", 3, kGpu, kUntilRetest},
      {Check::kBf16Rate, "bf16_rate", 3, kGpu, kUntilRetest, kFlopRate, kFloor, 0.1},
      {Check::kTf32Rate, "tf32_rate", 3, kGpu, kUntilRetest, kFlopRate, kFloor, 0.1},
      {Check::kFp8Rate, "fp8_rate", 3, kGpu, kUntilRetest, kFlopRate, kFloor, 0.1},
      {Check::kTemperature, "temperature", 3, kGpu, kUntilRetest, kCelsius, kCeiling},
      {Check::kPower, "power", 3, kGpu, kUntilRetest, kWatts, kCeiling},
      {Check::kPowerShare, "power_share", 3, kGpu, kUntilRetest, kShare, kFloor},
      {Check::kClock, "clock", 3, kGpu, kUntilRetest, kMegahertz, kFloor},

      {Check::kProgramResults, "program_results", 1, kProgram, kUntilRetest},
      {Check::kProgramSpeed, "program_speed", 1, kProgram, kUntilRetest, kTime, kCeiling, 0.1},

      {Check::kPluginOpen, "plugin_open", 1, kPlugin, kNotKept},
      {Check::kPluginVersion, "plugin_version", 1, kPlugin, kNotKept},
      {Check::kPluginAttributes, "plugin_attributes", 1, kPlugin, kNotKept},
      {Check::kPluginDevices, "plugin_devices", 1, kPlugin, kNotKept},
      {Check::kPluginBuffers, "plugin_buffers", 1, kPlugin, kNotKept},
      {Check::kPluginRefusals, "plugin_refusals", 1, kPlugin, kNotKept},
      {Check::kPluginUploads, "plugin_uploads", 1, kPlugin, kNotKept},
      {Check::kPluginCompiling, "plugin_compiling", 1, kPlugin, kNotKept},
      {Check::kPluginTypes, "plugin_types", 1, kPlugin, kNotKept},
      {Check::kPluginLayouts, "plugin_layouts", 1, kPlugin, kNotKept},
      {Check::kPluginDonation, "plugin_donation", 1, kPlugin, kNotKept},
      {Check::kPluginErrors, "plugin_errors", 1, kPlugin, kNotKept},
      {Check::kPluginAllReduce, "plugin_all_reduce", 1, kPlugin, kNotKept},
      {Check::kPluginRelease, "plugin_release", 1, kPlugin, kNotKept},
  });
}();
static_assert(kCheckKinds.back().id == static_cast<Check>(kCheckKinds.size() - 1) &&
              std::ranges::is_sorted(kCheckKinds, {}, &CheckKind::id));

inline const CheckKind& KindOf(Check check) { return kCheckKinds.at(static_cast<size_t>(check)); }
inline std::string NameOf(Check check) { return std::string(KindOf(check).name); }

// Whether the check needs two devices in one process.
bool NeedsOtherDevices(Check check);

// Whether the check says what happened, where other checks show its effects or lesser faults.
bool NamesCause(Check check);

// Null for a name that this release does not know.
const CheckKind* FindCheckKind(std::string_view name);

// The check of a name in a stored report or record.
absl::StatusOr<Check> ParseCheck(const std::string& name);

}  // namespace xla_dev::check

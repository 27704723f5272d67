#include "reports/check/check_kind.h"

#include <algorithm>
#include <array>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {

std::span<const CheckKind> CheckKinds() {
  using enum CheckKind::Scope;
  using enum Quantity;
  constexpr CheckKind::Bound kFloor = CheckKind::Bound::kFloor;
  constexpr CheckKind::Bound kCeiling = CheckKind::Bound::kCeiling;
  static constexpr auto kKinds = std::to_array<CheckKind>({
      {"driver", 0, kNode},
      {"device_count", 0, kNode, kCount},
      {"limits", 0, kNode},
      {"node_files", 0, kNode},
      {"kernel_log", 0, kNode},
      {"sxid", 0, kNode},
      {"ib_ports", 0, kNode, kCount, kFloor},
      {"ib_rate", 0, kNode, kBitRate, kFloor},
      {"ib_errors", 0, kNode},
      {"host_memory", 0, kNode},
      {"network", 1, kNode, kByteRate, kFloor},
      {"network_path", 1, kNode},
      {"network_ranks", 1, kNode},
      {"open", 1, kDevice},
      {"launch", 1, kDevice},
      {"ordering", 1, kDevice},
      {"arithmetic", 1, kDevice},
      {"copies", 1, kDevice},
      {"recovery", 1, kDevice},
      {"release", 1, kDevice},
      {"management", 0, kGpu},
      {"other_processes", 1, kGpu, kCount, kCeiling},
      {"ecc", 0, kGpu, kCount, kCeiling},
      {"row_remap", 0, kGpu, kCount, kCeiling},
      {"retired_pages", 0, kGpu, kCount, kCeiling},
      {"memory_flags", 0, kGpu},
      {"recovery_action", 0, kGpu},
      {"throttle", 0, kGpu},
      {"xid", 0, kGpu},
      {"nvlink", 0, kGpu, kCount, kFloor},
      {"nvlink_errors", 0, kGpu, kCount, kCeiling},
      {"fabric", 0, kGpu},
      {"c2c", 0, kGpu, kCount, kFloor},
      {"pcie_errors", 0, kGpu},  // The node has one too, for its other devices.

      {"memory_pattern", 2, kDevice, kBytes, kFloor},
      {"memory_bandwidth", 2, kDevice, kByteRate, kFloor, 0.05},
      {"launch_latency", 2, kDevice, kTime, kCeiling, 0.25},
      {"link_generation", 2, kGpu, kCount, kFloor},
      {"link_width", 2, kGpu, kCount, kFloor},
      {"link_replays", 2, kGpu, kCount, kCeiling},
      {"upload_bandwidth", 2, kGpu, kByteRate, kFloor, 0.05},
      {"download_bandwidth", 2, kGpu, kByteRate, kFloor, 0.05},
      {"duplex_bandwidth", 2, kGpu, kByteRate, kFloor, 0.1},
      {"upload_together", 2, kGpu, kByteRate, kFloor},
      {"download_together", 2, kGpu, kByteRate, kFloor},
      {"duplex_together", 2, kGpu, kByteRate, kFloor},
      {"numa", 2, kGpu},
      {"peer", 2, kGpu, kByteRate, kFloor, 0.1},
      {"all_reduce", 2, kNode, kByteRate, kFloor},
      {"siblings", 2, kGpu, kShare, kFloor},

      {"burn_in", 3, kDevice, kFlopRate, kFloor, 0.1},
      {"slowdown", 3, kDevice, kShare, kCeiling},
      {"tensor_cores", 3, kGpu},
      {"bf16_rate", 3, kGpu, kFlopRate, kFloor, 0.1},
      {"tf32_rate", 3, kGpu, kFlopRate, kFloor, 0.1},
      {"fp8_rate", 3, kGpu, kFlopRate, kFloor, 0.1},
      {"temperature", 3, kGpu, kCelsius, kCeiling},
      {"power", 3, kGpu, kWatts, kCeiling},
      {"power_share", 3, kGpu, kShare, kFloor},
      {"clock", 3, kGpu, kMegahertz, kFloor},

      {"plugin_open", 1, kPlugin},
      {"plugin_version", 1, kPlugin},
      {"plugin_attributes", 1, kPlugin},
      {"plugin_devices", 1, kPlugin},
      {"plugin_buffers", 1, kPlugin},
      {"plugin_refusals", 1, kPlugin},
      {"plugin_uploads", 1, kPlugin},
      {"plugin_compiling", 1, kPlugin},
      {"plugin_types", 1, kPlugin},
      {"plugin_layouts", 1, kPlugin},
      {"plugin_donation", 1, kPlugin},
      {"plugin_errors", 1, kPlugin},
      {"plugin_all_reduce", 1, kPlugin},
      {"plugin_release", 1, kPlugin},
  });
  return kKinds;
}

bool NeedsOtherDevices(std::string_view name) {
  return name == "peer" || name.ends_with("_together");
}

const CheckKind* FindCheckKind(std::string_view name) {
  const std::span<const CheckKind> kinds = CheckKinds();
  const auto found = std::ranges::find(kinds, name, &CheckKind::name);
  return found == kinds.end() ? nullptr : &*found;
}

absl::StatusOr<const CheckKind*> KnownCheckKind(const std::string& name) {
  if (const CheckKind* const kind = FindCheckKind(name)) return kind;
  return InvalidArgument("this xla-dev does not know the check {}; use a later one", Quote(name));
}

}  // namespace xla_dev::check

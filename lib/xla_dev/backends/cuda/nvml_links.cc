#include <algorithm>
#include <vector>

#include "xla_dev/backends/cuda/nvml.h"

namespace xla_dev::cuda {
namespace {

// One kind of NVLink error, as successive generations count it.
struct LinkCounter {
  unsigned field;
  unsigned newest_field;
  nvmlNvLinkErrorCounter_t oldest_counter;
};
constexpr LinkCounter kLinkRecoveries = {NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY,
                                         NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS,
                                         NVML_NVLINK_ERROR_DL_RECOVERY};
constexpr LinkCounter kLinkChecksumErrors = {NVML_FI_DEV_NVLINK_ERROR_DL_CRC,
                                             NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS,
                                             NVML_NVLINK_ERROR_DL_CRC_FLIT};

struct NvLinks {
  std::vector<unsigned> listed;
  std::vector<unsigned> up;
};

absl::StatusOr<NvLinks> FindNvLinks(const NvmlDevice& device) {
  NvLinks links;
  absl::Status refusal;
  for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; ++link) {
    const absl::StatusOr<double> up = device.Number(NVML(nvmlDeviceGetNvLinkState), link);
    if (up.ok()) links.listed.push_back(link);
    if (up.value_or(0) != 0) links.up.push_back(link);
    if (!up.ok() && !IsRefusal(up.status())) return up.status();
    refusal.Update(up.status());
  }
  if (links.listed.empty()) return device.AbsentOrUnknown(refusal, "NVLink");
  return links;
}

absl::StatusOr<double> SumOverLinks(const NvmlDevice& device, const NvLinks& links,
                                    const LinkCounter& counter) {
  double sum = 0;
  for (const unsigned link : links.up) {
    absl::StatusOr<double> errors = device.Field(counter.field, link);
    if (!errors.ok()) errors = device.Field(counter.newest_field, link);
    if (!errors.ok())
      errors = device.Number(NVML(nvmlDeviceGetNvLinkErrorCounter), link, counter.oldest_counter);
    XLA_DEV_RETURN_IF_ERROR(errors.status());
    sum += *errors;
  }
  return sum;
}

absl::StatusOr<double> CountRecoveries(const NvmlDevice& device, const NvLinks& links,
                                       Gauge gauge) {
  constexpr unsigned kMended = NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS;
  constexpr unsigned kFailed = NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS;
  const bool wants_mended = gauge == Gauge::kNvLinkMendedRecoveries;
  if (IsRefusal(device.Field(kMended, links.up.front()).status()) ||
      IsRefusal(device.Field(kFailed, links.up.front()).status()))
    return wants_mended ? 0 : SumOverLinks(device, links, kLinkRecoveries);
  // A failed recovery takes its link down, so the links that are down count too, if they answer.
  double sum = 0;
  for (const unsigned link : links.listed) {
    const absl::StatusOr<double> count = device.Field(wants_mended ? kMended : kFailed, link);
    if (IsRefusal(count.status()) && std::ranges::count(links.up, link) == 0) continue;
    XLA_DEV_RETURN_IF_ERROR(count.status());
    sum += *count;
  }
  return sum;
}

absl::StatusOr<nvmlGpuFabricInfoV_t> ReadFabric(const NvmlDevice& device) {
  // Version 2, which more drivers know, is the beginning of the later ones.
  nvmlGpuFabricInfoV_t info{.version = nvmlGpuFabricInfo_v2};
  absl::Status status = device.Call(NVML(nvmlDeviceGetGpuFabricInfoV), &info);
  if (absl::IsUnavailable(status)) {
    nvmlGpuFabricInfo_t old{};
    status = device.Call(NVML(nvmlDeviceGetGpuFabricInfo), &old);
    info = {.status = old.status, .state = old.state};
  }
  // A driver from before the first fabric has neither query.
  if (absl::IsUnavailable(status)) status = Unimplemented("{}", Message(status));
  if (!status.ok()) return device.AbsentOrUnknown(status, "fabric to join");
  if (info.state == NVML_GPU_FABRIC_STATE_NOT_SUPPORTED)
    return NotFound("the device has no fabric to join");
  return info;
}

// Each part of the mask is 0 where the device does not say, as sound H100s do not.
int FabricFaultsIn(unsigned mask) {
#define XLA_DEV_IF_TRUE(part, fault) (NVML_GPU_FABRIC_HEALTH_TEST(mask, part, _TRUE) ? (fault) : 0)
  return XLA_DEV_IF_TRUE(_DEGRADED_BW, kDegradedBandwidth) |
         XLA_DEV_IF_TRUE(_ROUTE_RECOVERY, kRouteRecovery) |
         XLA_DEV_IF_TRUE(_ROUTE_UNHEALTHY, kUnhealthyRoute) |
         XLA_DEV_IF_TRUE(_ACCESS_TIMEOUT_RECOVERY, kTimeoutRecovery) |
         (NVML_GPU_FABRIC_HEALTH_GET(mask, _INCORRECT_CONFIGURATION) >
                  NVML_GPU_FABRIC_HEALTH_MASK_INCORRECT_CONFIGURATION_NONE
              ? kWrongConfiguration
              : 0);
#undef XLA_DEV_IF_TRUE
}

absl::StatusOr<double> ReadC2c(const NvmlDevice& device, Gauge gauge) {
  nvmlC2cModeInfo_v1_t mode{};
  const absl::Status status = device.Call(NVML(nvmlDeviceGetC2cModeInfoV), &mode);
  // A driver that lacks the query is older than any such device.
  if (absl::IsUnavailable(status) || (status.ok() && mode.isC2cEnabled == 0))
    return NotFound("the device has no C2C link");
  XLA_DEV_RETURN_IF_ERROR(device.AbsentOrUnknown(status, "C2C link"));
  XLA_DEV_ASSIGN_OR_RETURN(const double links, device.Field(NVML_FI_DEV_C2C_LINK_COUNT));
  if (gauge == Gauge::kC2cLinks) return links;
  double sum = 0;
  for (unsigned link = 0; link < links; ++link) {
    XLA_DEV_ASSIGN_OR_RETURN(const double up, device.Field(NVML_FI_DEV_C2C_LINK_GET_STATUS, link));
    if (up == 0) continue;
    XLA_DEV_ASSIGN_OR_RETURN(const double megabytes,
                             device.Field(NVML_FI_DEV_C2C_LINK_GET_MAX_BW, link));
    sum += gauge == Gauge::kC2cLinksUp ? 1 : 1e6 * megabytes;
  }
  return sum;
}

}  // namespace

absl::StatusOr<double> ReadLinkGauge(const NvmlDevice& device, Gauge gauge) {
  using enum Gauge;
  if (gauge >= kC2cLinks) return ReadC2c(device, gauge);
  if (gauge >= kFabricReady) {
    XLA_DEV_ASSIGN_OR_RETURN(const nvmlGpuFabricInfoV_t info, ReadFabric(device));
    if (gauge == kFabricFaults) return FabricFaultsIn(info.healthMask);
    return info.state == NVML_GPU_FABRIC_STATE_COMPLETED && info.status == NVML_SUCCESS ? 1 : 0;
  }
  XLA_DEV_ASSIGN_OR_RETURN(const NvLinks links, FindNvLinks(device));
  if (gauge == kNvLinks) return static_cast<double>(links.listed.size());
  if (gauge == kNvLinksUp) return static_cast<double>(links.up.size());
  if (links.up.empty()) return NotFound("no NVLink is up");
  return gauge == kNvLinkErrors ? SumOverLinks(device, links, kLinkChecksumErrors)
                                : CountRecoveries(device, links, gauge);
}

absl::StatusOr<double> NvLinkRateTo(const NvmlDevice& device, const std::string& pci_address) {
  XLA_DEV_ASSIGN_OR_RETURN(const NvLinks links, FindNvLinks(device));
  double rate = 0;
  for (const unsigned link : links.up) {
    // A virtual machine may not see the switch at the other end, though it is told that it is one.
    const auto kind =
        device.nvml->Get(NVML(nvmlDeviceGetNvLinkRemoteDeviceType), device.handle, link);
    if (!kind.ok() || *kind != NVML_NVLINK_DEVICE_TYPE_SWITCH) {
      const auto end =
          device.nvml->Get(NVML(nvmlDeviceGetNvLinkRemotePciInfo_v2), device.handle, link);
      if (!end.ok() || FormatPciAddress(*end) != pci_address) continue;
    }
    absl::StatusOr<double> megabytes = device.Field(NVML_FI_DEV_NVLINK_GET_SPEED, link);
    if (!megabytes.ok()) megabytes = device.Field(NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON);
    XLA_DEV_RETURN_IF_ERROR(megabytes.status());
    rate += 1e6 * *megabytes;
  }
  return rate;
}

}  // namespace xla_dev::cuda

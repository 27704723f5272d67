#include <algorithm>
#include <vector>

#include "xla_dev/backends/cuda/describe.h"
#include "xla_dev/backends/cuda/nvml.h"
#include "xla_dev/base/status.h"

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

class NvmlMonitor final : public HealthMonitor {
 public:
  NvmlMonitor(std::unique_ptr<Nvml> nvml, nvmlDevice_t device)
      : nvml_(std::move(nvml)), device_(device) {
    listening_ = nvml_->Call(NVML(nvmlEventSetCreate), &events_);
    if (listening_.ok())
      listening_ = nvml_->Call(NVML(nvmlDeviceRegisterEvents), device_,
                               nvmlEventTypeXidCriticalError, events_);
  }
  ~NvmlMonitor() override {
    if (events_ != nullptr) nvml_->Call(NVML(nvmlEventSetFree), events_).IgnoreError();
  }

  absl::StatusOr<double> Read(Gauge gauge) override {
    using enum Gauge;
    absl::StatusOr<double> answer = Query(gauge);
    if (answer.ok() || absl::IsDataLoss(answer.status())) return answer;
    const bool of_memory = gauge >= kEccEnabled && gauge <= kRetirementPending;
    const bool of_nvlink = gauge >= kNvLinks && gauge <= kNvLinkRecoveries;
    if (of_memory && absl::IsUnimplemented(answer.status()) && LacksEcc())
      return NotFound("the device's memory has no ECC");
    if ((of_memory || of_nvlink || gauge == kProcesses) &&
        Mode(NVML(nvmlDeviceGetMigMode)).value_or(0) > 0)
      return NotFound("MIG hides it");
    return answer;
  }

 private:
  absl::StatusOr<double> Query(Gauge gauge) {
    using enum Gauge;
    switch (gauge) {
      case kThrottleReasons:
        return ThrottleReasons();
      case kXid:
        return NextXid();
      case kCelsius:
        return Celsius();
      case kWatts:
        return Watts(NVML(nvmlDeviceGetPowerUsage));
      case kCoreMegahertz:
        return Number(NVML(nvmlDeviceGetClockInfo), NVML_CLOCK_SM);
      case kMemoryMegahertz:
        return Number(NVML(nvmlDeviceGetClockInfo), NVML_CLOCK_MEM);
      case kLinkGeneration:
        return Number(NVML(nvmlDeviceGetCurrPcieLinkGeneration));
      case kLinkWidth:
        return Number(NVML(nvmlDeviceGetCurrPcieLinkWidth));
      case kBestLinkGeneration:
        return Number(NVML(nvmlDeviceGetMaxPcieLinkGeneration));
      case kBestLinkWidth:
        return Number(NVML(nvmlDeviceGetMaxPcieLinkWidth));
      case kOwnLinkGeneration:
        return Number(NVML(nvmlDeviceGetGpuMaxPcieLinkGeneration));
      case kLinkReplays:
        return Number(NVML(nvmlDeviceGetPcieReplayCounter));
      case kSlowdownCelsius:
        return Number(NVML(nvmlDeviceGetTemperatureThreshold), NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
      case kLimitWatts:
        return Watts(NVML(nvmlDeviceGetEnforcedPowerLimit));
      case kDefaultLimitWatts:
        return Watts(NVML(nvmlDeviceGetPowerManagementDefaultLimit));
      case kTopCoreMegahertz:
        return Number(NVML(nvmlDeviceGetMaxClockInfo), NVML_CLOCK_SM);
      case kProcesses:
        return Length(NVML(nvmlDeviceGetComputeRunningProcesses_v3), nullptr);
      case kEccEnabled:
        return Mode(NVML(nvmlDeviceGetEccMode));
      case kPartitioned:
        return Mode(NVML(nvmlDeviceGetMigMode));
      case kCorrectedErrors:
        return Number(NVML(nvmlDeviceGetTotalEccErrors), NVML_MEMORY_ERROR_TYPE_CORRECTED,
                      NVML_VOLATILE_ECC);
      case kUncorrectedErrors:
        return Number(NVML(nvmlDeviceGetTotalEccErrors), NVML_MEMORY_ERROR_TYPE_UNCORRECTED,
                      NVML_VOLATILE_ECC);
      case kRemappedRows:
        return Remapping(1);
      case kRemapPending:
        return Remapping(2);
      case kRemapFailed:
        return Remapping(3);
      case kRetiredPages:
        return RetiredPages();
      case kRetirementPending:
        return Number(NVML(nvmlDeviceGetRetiredPagesPendingStatus));
      case kNvLinks:
        return CountLinks(/*only_up=*/false);
      case kNvLinksUp:
        return CountLinks(/*only_up=*/true);
      case kNvLinkErrors:
        return SumOverLinks(kLinkChecksumErrors);
      case kNvLinkRecoveries:
        return SumOverLinks(kLinkRecoveries);
      case kFabricReady:
        return FabricReady();
    }
    return Unimplemented("there is no such gauge");
  }
  template <typename Function, typename... Args>
  absl::StatusOr<double> Number(Function query, Args... args) const {
    XLA_DEV_ASSIGN_OR_RETURN(const auto answer, nvml_->Get(query, device_, args...));
    return static_cast<double>(answer);
  }

  // NVML gives a list's length when it is offered no room for the entries.
  template <typename Function, typename Entry, typename... Args>
  absl::StatusOr<double> Length(Function query, Entry entries, Args... args) const {
    unsigned length = 0;
    absl::Status status = nvml_->Call(query, device_, args..., &length, entries);
    if (!status.ok() && !absl::IsResourceExhausted(status)) return status;
    return length;
  }

  absl::StatusOr<double> Watts(NvmlFunction<nvmlReturn_t(nvmlDevice_t, unsigned*)> query) const {
    XLA_DEV_ASSIGN_OR_RETURN(const double milliwatts, Number(query));
    return milliwatts / 1000;
  }

  absl::StatusOr<double> Celsius() const {
    nvmlTemperature_t answer{.version = nvmlTemperature_v1, .sensorType = NVML_TEMPERATURE_GPU};
    if (nvml_->Call(NVML(nvmlDeviceGetTemperatureV), device_, &answer).ok())
      return answer.temperature;
    return Number(NVML(nvmlDeviceGetTemperature), NVML_TEMPERATURE_GPU);
  }

  absl::StatusOr<double> ThrottleReasons() const {
    auto answer = nvml_->Get(NVML(nvmlDeviceGetCurrentClocksEventReasons), device_);
    if (absl::IsUnavailable(answer.status()))
      answer = nvml_->Get(NVML(nvmlDeviceGetCurrentClocksThrottleReasons), device_);
    XLA_DEV_RETURN_IF_ERROR(answer.status());
    const auto as = [&](uint64_t bits, int reason) { return (*answer & bits) != 0 ? reason : 0; };
    return as(nvmlClocksEventReasonSwPowerCap, kPowerCap) |
           as(nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown,
              kThermalSlowdown) |
           as(nvmlClocksThrottleReasonHwPowerBrakeSlowdown, kPowerBrake) |
           as(nvmlClocksThrottleReasonHwSlowdown, kHardwareSlowdown);
  }

  absl::StatusOr<double> NextXid() const {
    XLA_DEV_RETURN_IF_ERROR(listening_);
    nvmlEventData_t event{};
    const absl::Status status = nvml_->Call(NVML(nvmlEventSetWait_v2), events_, &event, 0U);
    if (absl::IsDeadlineExceeded(status)) return 0;
    XLA_DEV_RETURN_IF_ERROR(status);
    return static_cast<double>(event.eventData);
  }

  template <typename State>
  absl::StatusOr<double> Mode(
      NvmlFunction<nvmlReturn_t(nvmlDevice_t, State*, State*)> query) const {
    State now{};
    XLA_DEV_RETURN_IF_ERROR(
        nvml_->Get(query, device_, &now).status());  // That is the mode after a reboot.
    return static_cast<double>(now);
  }

  // As on GeForce cards.
  bool LacksEcc() const {
    const absl::StatusOr<double> mode = Mode(NVML(nvmlDeviceGetEccMode));
    return mode.ok() ? *mode == 0 : absl::IsUnimplemented(mode.status()) && Celsius().ok();
  }

  absl::StatusOr<double> Remapping(size_t which) const {
    std::array<unsigned, 4> answers{};
    XLA_DEV_RETURN_IF_ERROR(nvml_->Call(NVML(nvmlDeviceGetRemappedRows), device_, &answers[0],
                                        &answers[1], &answers[2], &answers[3]));
    return answers[which];
  }

  absl::StatusOr<double> RetiredPages() const {
    unsigned long long address =
        0;  // This query wants somewhere to write, even with no room there.
    const auto query = NVML(nvmlDeviceGetRetiredPages);
    XLA_DEV_ASSIGN_OR_RETURN(
        const double worn,
        Length(query, &address, NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS));
    XLA_DEV_ASSIGN_OR_RETURN(
        const double broken,
        Length(query, &address, NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR));
    return worn + broken;
  }

  // "Not supported" means that there is no such part only from an NVML that answers other queries.
  absl::Status AbsentOrUnknown(const absl::Status& error, const char* part) const {
    const bool refused = absl::IsUnimplemented(error) || absl::IsInvalidArgument(error);
    return refused && Celsius().ok() ? NotFound("the device has no {}", part) : error;
  }

  struct Link {
    unsigned number;
    bool up;
  };

  absl::StatusOr<std::vector<Link>> Links() const {
    std::vector<Link> links;
    absl::Status refusal;
    for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; ++link) {
      const auto up = nvml_->Get(NVML(nvmlDeviceGetNvLinkState), device_, link);
      if (up.ok()) links.push_back({link, *up != 0});
      if (!up.ok() && !absl::IsUnimplemented(up.status()) && !absl::IsInvalidArgument(up.status()))
        return up.status();
      refusal.Update(up.status());
    }
    if (links.empty()) return AbsentOrUnknown(refusal, "NVLink");
    return links;
  }

  absl::StatusOr<double> CountLinks(bool only_up) const {
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Link> links, Links());
    return static_cast<double>(only_up ? std::ranges::count(links, true, &Link::up)
                                       : std::ssize(links));
  }

  absl::StatusOr<double> LinkErrors(unsigned link, const LinkCounter& counter) const {
    for (const unsigned field : {counter.field, counter.newest_field}) {
      nvmlFieldValue_t answer{.fieldId = field, .scopeId = link};
      if (!nvml_->Call(NVML(nvmlDeviceGetFieldValues), device_, 1, &answer).ok() ||
          answer.nvmlReturn != NVML_SUCCESS)
        continue;
      return static_cast<double>(answer.valueType == NVML_VALUE_TYPE_UNSIGNED_INT
                                     ? answer.value.uiVal
                                     : answer.value.ullVal);
    }
    return Number(NVML(nvmlDeviceGetNvLinkErrorCounter), link, counter.oldest_counter);
  }

  absl::StatusOr<double> SumOverLinks(const LinkCounter& counter) const {
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Link> links, Links());
    if (std::ranges::none_of(links, &Link::up)) return NotFound("no NVLink is up");
    double sum = 0;
    for (const Link& link : links) {
      XLA_DEV_ASSIGN_OR_RETURN(const double errors, link.up ? LinkErrors(link.number, counter) : 0);
      sum += errors;
    }
    return sum;
  }

  template <typename Info>
  absl::StatusOr<double> FabricReadyBy(NvmlFunction<nvmlReturn_t(nvmlDevice_t, Info*)> query,
                                       Info info) const {
    const absl::Status status = nvml_->Call(query, device_, &info);
    if (!status.ok()) return AbsentOrUnknown(status, "fabric to join");
    if (info.state == NVML_GPU_FABRIC_STATE_NOT_SUPPORTED)
      return NotFound("the device has no fabric to join");
    return info.state == NVML_GPU_FABRIC_STATE_COMPLETED && info.status == NVML_SUCCESS ? 1 : 0;
  }

  absl::StatusOr<double> FabricReady() const {
    // Version 2, which more drivers know, is the beginning of the later ones.
    const absl::StatusOr<double> ready =
        FabricReadyBy(NVML(nvmlDeviceGetGpuFabricInfoV), {.version = nvmlGpuFabricInfo_v2});
    return absl::IsUnavailable(ready.status()) ? FabricReadyBy(NVML(nvmlDeviceGetGpuFabricInfo), {})
                                               : ready;
  }

  const std::unique_ptr<Nvml> nvml_;
  nvmlDevice_t device_;
  nvmlEventSet_t events_ = nullptr;
  absl::Status listening_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HealthMonitor>> OpenNvmlMonitor(const std::string& pci_address) {
  absl::StatusOr<std::unique_ptr<Nvml>> nvml = Nvml::Open();
  // That would be the installation's fault, and says nothing of this device.
  if (!nvml.ok()) return Unavailable("{}", Message(nvml.status()));
  XLA_DEV_ASSIGN_OR_RETURN(nvmlDevice_t device, (*nvml)->Find(pci_address));
  return std::make_unique<NvmlMonitor>(*std::move(nvml), device);
}

}  // namespace xla_dev::cuda

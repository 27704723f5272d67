#include <array>

#include "xla_dev/backends/cuda/cuda_executor.h"
#include "xla_dev/backends/cuda/nvml.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::cuda {
namespace {

// Only the headers of CUDA 13.1 and later declare this query. Its structure is the flag alone.
constexpr NvmlFunction<nvmlReturn_t(nvmlDevice_t, unsigned*)> kUnrepairableMemoryFlag(
    "nvmlDeviceGetUnrepairableMemoryFlag_v1");

class NvmlMonitor final : public HealthMonitor {
 public:
  explicit NvmlMonitor(NvmlDevice device) : device_(std::move(device)) {
    listening_ = device_.nvml->Call(NVML(nvmlEventSetCreate), &events_);
    if (listening_.ok())
      listening_ =
          device_.Call(NVML(nvmlDeviceRegisterEvents), nvmlEventTypeXidCriticalError, events_);
  }
  ~NvmlMonitor() override {
    if (events_ != nullptr) device_.nvml->Call(NVML(nvmlEventSetFree), events_).IgnoreError();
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

  absl::StatusOr<double> NvLinkRateTo(const std::string& pci_address) override {
    return cuda::NvLinkRateTo(device_, pci_address);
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
        return device_.Celsius();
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
        return SlowdownCelsius();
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
      case kUnrepairableMemory:
        return Number(kUnrepairableMemoryFlag);
      case kSramThresholdExceeded:
        return SramThresholdExceeded();
      case kRepairPending:
        return RepairPending();
      case kRecoveryAction:
        return RecoveryActionWanted();
      default:
        return ReadLinkGauge(device_, gauge);
    }
  }

  template <typename Function, typename... Args>
  absl::StatusOr<double> Number(Function query, Args... args) const {
    return device_.Number(query, args...);
  }

  // NVML gives a list's length when it is offered no room for the entries.
  template <typename Function, typename Entry, typename... Args>
  absl::StatusOr<double> Length(Function query, Entry entries, Args... args) const {
    unsigned length = 0;
    absl::Status status = device_.Call(query, args..., &length, entries);
    if (!status.ok() && !absl::IsResourceExhausted(status)) return status;
    return length;
  }

  absl::StatusOr<double> Watts(NvmlFunction<nvmlReturn_t(nvmlDevice_t, unsigned*)> query) const {
    XLA_DEV_ASSIGN_OR_RETURN(const double milliwatts, Number(query));
    return milliwatts / 1000;
  }

  absl::StatusOr<double> SlowdownCelsius() const {
    absl::StatusOr<double> limit =
        Number(NVML(nvmlDeviceGetTemperatureThreshold), NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
    if (limit.ok()) return limit;
    // From Ada on, a device may say only how far it is from that.
    nvmlMarginTemperature_t margin{.version = nvmlMarginTemperature_v1};
    XLA_DEV_RETURN_IF_ERROR(device_.Call(NVML(nvmlDeviceGetMarginTemperature), &margin));
    XLA_DEV_ASSIGN_OR_RETURN(const double celsius, device_.Celsius());
    return celsius + margin.marginTemperature;
  }

  absl::StatusOr<double> ThrottleReasons() const {
    auto answer = device_.nvml->Get(NVML(nvmlDeviceGetCurrentClocksEventReasons), device_.handle);
    if (absl::IsUnavailable(answer.status()))
      answer = device_.nvml->Get(NVML(nvmlDeviceGetCurrentClocksThrottleReasons), device_.handle);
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
    const absl::Status status = device_.nvml->Call(NVML(nvmlEventSetWait_v2), events_, &event, 0U);
    if (absl::IsDeadlineExceeded(status)) return 0;
    XLA_DEV_RETURN_IF_ERROR(status);
    return static_cast<double>(event.eventData);
  }

  template <typename State>
  absl::StatusOr<double> Mode(
      NvmlFunction<nvmlReturn_t(nvmlDevice_t, State*, State*)> query) const {
    State now{};
    XLA_DEV_RETURN_IF_ERROR(device_.nvml->Get(query, device_.handle, &now)
                                .status());  // That is the mode after a reboot.
    return static_cast<double>(now);
  }

  // As on GeForce cards.
  bool LacksEcc() const {
    const absl::StatusOr<double> mode = Mode(NVML(nvmlDeviceGetEccMode));
    return mode.ok() ? *mode == 0 : absl::IsUnimplemented(mode.status()) && device_.Celsius().ok();
  }

  absl::StatusOr<double> Remapping(size_t which) const {
    std::array<unsigned, 4> answers{};
    XLA_DEV_RETURN_IF_ERROR(device_.Call(NVML(nvmlDeviceGetRemappedRows), &answers[0], &answers[1],
                                         &answers[2], &answers[3]));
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

  absl::StatusOr<double> SramThresholdExceeded() const {
    nvmlEccSramErrorStatus_t errors{.version = nvmlEccSramErrorStatus_v1};
    XLA_DEV_RETURN_IF_ERROR(device_.Call(NVML(nvmlDeviceGetSramEccErrorStatus), &errors));
    return errors.bThresholdExceeded;
  }

  absl::StatusOr<double> RepairPending() const {
    nvmlRepairStatus_t repairs{.version = nvmlRepairStatus_v1};
    XLA_DEV_RETURN_IF_ERROR(device_.Call(NVML(nvmlDeviceGetRepairStatus), &repairs));
    return repairs.bChannelRepairPending | repairs.bTpcRepairPending;
  }

  absl::StatusOr<double> RecoveryActionWanted() const {
    absl::StatusOr<double> action = device_.Field(NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
    if (!IsRefusal(action.status())) return action;
    // Drivers 560 and 565 have two flags in its place.
    if (device_.Field(NVML_FI_DEV_DRAIN_AND_RESET_STATUS).value_or(0) != 0)
      return static_cast<double>(RecoveryAction::kDrainAndReset);
    action = device_.Field(NVML_FI_DEV_RESET_STATUS);
    if (!IsRefusal(action.status())) return action;
    // NVML refuses a field that it does not know just as one that the device lacks.
    constexpr int kFirstWithResetFields = 560;
    const std::string driver = device_.nvml->Text(NVML(nvmlSystemGetDriverVersion));
    const double release = ToNumber(driver.substr(0, driver.find('.')));
    if (release > 0 && release < kFirstWithResetFields)
      return Unavailable("driver {} is too old to say whether the GPU needs a reset", driver);
    return action;
  }

  const NvmlDevice device_;
  nvmlEventSet_t events_ = nullptr;
  absl::Status listening_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HealthMonitor>> OpenNvmlMonitor(const std::string& pci_address) {
  absl::StatusOr<std::unique_ptr<Nvml>> nvml = Nvml::Open();
  // That would be the installation's fault, and says nothing of this device.
  if (!nvml.ok()) return Unavailable("{}", Message(nvml.status()));
  XLA_DEV_ASSIGN_OR_RETURN(nvmlDevice_t device, (*nvml)->Find(pci_address));
  return std::make_unique<NvmlMonitor>(NvmlDevice{*std::move(nvml), device});
}

}  // namespace xla_dev::cuda

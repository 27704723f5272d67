#include "xla_dev/backends/cuda/nvml_monitor.h"

#include <algorithm>
#include <vector>

#include "xla_dev/backends/cuda/nvml.h"
#include "xla_dev/backends/cuda/nvml_types.h"
#include "xla_dev/base/status.h"

namespace xla_dev::cuda {
namespace {

class NvmlMonitor final : public HealthMonitor {
 public:
  NvmlMonitor(std::unique_ptr<Nvml> nvml, NvmlDevice device)
      : nvml_(std::move(nvml)), device_(device) {
    listening_ = nvml_->Call("nvmlEventSetCreate", &events_);
    if (listening_.ok())
      listening_ = nvml_->Call("nvmlDeviceRegisterEvents", device_, nvml::kXidEvent, events_);
  }
  ~NvmlMonitor() override {
    if (events_ != nullptr) nvml_->Call("nvmlEventSetFree", events_).IgnoreError();
  }

  absl::StatusOr<double> Read(Gauge gauge) override {
    using enum Gauge;
    absl::StatusOr<double> answer = Query(gauge);
    if (answer.ok() || absl::IsDataLoss(answer.status())) return answer;
    const bool of_memory = gauge >= kEccEnabled && gauge <= kRetirementPending;
    const bool of_nvlink = gauge >= kNvLinks && gauge <= kNvLinkRecoveries;
    if (of_memory && absl::IsUnimplemented(answer.status()) && LacksEcc())
      return NotFound("the device's memory has no ECC");
    if ((of_memory || of_nvlink || gauge == kProcesses) && Mode(kMigMode).value_or(0) > 0)
      return NotFound("MIG hides it");
    return answer;
  }

 private:
  static constexpr const char* kEccMode = "nvmlDeviceGetEccMode";
  static constexpr const char* kMigMode = "nvmlDeviceGetMigMode";

  absl::StatusOr<double> Query(Gauge gauge) {
    using enum Gauge;
    constexpr const char* kEccErrors = "nvmlDeviceGetTotalEccErrors";
    switch (gauge) {
      case kThrottleReasons:
        return ThrottleReasons();
      case kXid:
        return NextXid();
      case kCelsius:
        return Celsius();
      case kWatts:
        return Watts("nvmlDeviceGetPowerUsage");
      case kCoreMegahertz:
        return Number("nvmlDeviceGetClockInfo", nvml::kSmClock);
      case kMemoryMegahertz:
        return Number("nvmlDeviceGetClockInfo", nvml::kMemoryClock);
      case kLinkGeneration:
        return Number("nvmlDeviceGetCurrPcieLinkGeneration");
      case kLinkWidth:
        return Number("nvmlDeviceGetCurrPcieLinkWidth");
      case kBestLinkGeneration:
        return Number("nvmlDeviceGetMaxPcieLinkGeneration");
      case kBestLinkWidth:
        return Number("nvmlDeviceGetMaxPcieLinkWidth");
      case kOwnLinkGeneration:
        return Number("nvmlDeviceGetGpuMaxPcieLinkGeneration");
      case kLinkReplays:
        return Number("nvmlDeviceGetPcieReplayCounter");
      case kSlowdownCelsius:
        return Number("nvmlDeviceGetTemperatureThreshold", nvml::kSlowdownThreshold);
      case kLimitWatts:
        return Watts("nvmlDeviceGetEnforcedPowerLimit");
      case kDefaultLimitWatts:
        return Watts("nvmlDeviceGetPowerManagementDefaultLimit");
      case kTopCoreMegahertz:
        return Number("nvmlDeviceGetMaxClockInfo", nvml::kSmClock);
      case kProcesses:
        return Length("nvmlDeviceGetComputeRunningProcesses_v3");
      case kEccEnabled:
        return Mode(kEccMode);
      case kPartitioned:
        return Mode(kMigMode);
      case kCorrectedErrors:
        return Number<uint64_t>(kEccErrors, nvml::kCorrected, nvml::kVolatileCounter);
      case kUncorrectedErrors:
        return Number<uint64_t>(kEccErrors, nvml::kUncorrected, nvml::kVolatileCounter);
      case kRemappedRows:
        return Remapping(1);
      case kRemapPending:
        return Remapping(2);
      case kRemapFailed:
        return Remapping(3);
      case kRetiredPages:
        return RetiredPages();
      case kRetirementPending:
        return Number("nvmlDeviceGetRetiredPagesPendingStatus");
      case kNvLinks:
        return CountLinks(/*only_up=*/false);
      case kNvLinksUp:
        return CountLinks(/*only_up=*/true);
      case kNvLinkErrors:
        return SumOverLinks(nvml::kLinkChecksumErrors);
      case kNvLinkRecoveries:
        return SumOverLinks(nvml::kLinkRecoveries);
      case kFabricReady:
        return FabricReady();
    }
    return Unimplemented("there is no such gauge");
  }
  template <typename T = unsigned, typename... Args>
  absl::StatusOr<double> Number(const char* query, Args... args) const {
    ASSIGN_OR_RETURN(const T answer, nvml_->Get<T>(query, device_, args...));
    return static_cast<double>(answer);
  }

  // Of a list, which NVML gives when it is offered no room for the entries.
  template <typename... Args>
  absl::StatusOr<double> Length(const char* query, Args... args) const {
    unsigned length = 0;
    absl::Status status =
        nvml_->Call(query, device_, args..., &length, static_cast<void*>(nullptr));
    if (!status.ok() && !absl::IsResourceExhausted(status)) return status;
    return length;
  }

  absl::StatusOr<double> Watts(const char* query) const {
    ASSIGN_OR_RETURN(const double milliwatts, Number(query));
    return milliwatts / 1000;
  }

  absl::StatusOr<double> Celsius() const {
    const auto temperature = nvml_->Get<nvml::Temperature>("nvmlDeviceGetTemperatureV", device_);
    return temperature.ok() ? temperature->celsius : Number("nvmlDeviceGetTemperature", 0);
  }

  absl::StatusOr<double> ThrottleReasons() const {
    auto answer = nvml_->Get<uint64_t>("nvmlDeviceGetCurrentClocksEventReasons", device_);
    if (absl::IsUnavailable(answer.status()))
      answer = nvml_->Get<uint64_t>("nvmlDeviceGetCurrentClocksThrottleReasons", device_);
    RETURN_IF_ERROR(answer.status());
    const auto as = [&](uint64_t bits, int reason) { return (*answer & bits) != 0 ? reason : 0; };
    return as(nvml::kSwPowerCap, kPowerCap) | as(nvml::kThermal, kThermalSlowdown) |
           as(nvml::kHwPowerBrake, kPowerBrake) | as(nvml::kHwSlowdown, kHardwareSlowdown);
  }

  absl::StatusOr<double> NextXid() const {
    RETURN_IF_ERROR(listening_);
    nvml::EventData event{};
    const absl::Status status = nvml_->Call("nvmlEventSetWait_v2", events_, &event, 0U);
    if (absl::IsDeadlineExceeded(status)) return 0;
    RETURN_IF_ERROR(status);
    return static_cast<double>(event.data);
  }

  absl::StatusOr<double> Mode(const char* query) const {
    int now = 0;
    int after_reboot = 0;
    RETURN_IF_ERROR(nvml_->Call(query, device_, &now, &after_reboot));
    return now;
  }

  // As on GeForce cards.
  bool LacksEcc() const {
    const absl::StatusOr<double> mode = Mode(kEccMode);
    return mode.ok() ? *mode == 0 : absl::IsUnimplemented(mode.status()) && Celsius().ok();
  }

  absl::StatusOr<double> Remapping(size_t which) const {
    std::array<unsigned, 4> answers{};
    RETURN_IF_ERROR(nvml_->Call("nvmlDeviceGetRemappedRows", device_, &answers[0], &answers[1],
                                &answers[2], &answers[3]));
    return answers[which];
  }

  absl::StatusOr<double> RetiredPages() const {
    double pages = 0;
    for (const int cause : {0, 1}) {
      // This query wants somewhere to write, even if it has no room there.
      unsigned count = 0;
      uint64_t address = 0;
      absl::Status status =
          nvml_->Call("nvmlDeviceGetRetiredPages", device_, cause, &count, &address);
      if (!status.ok() && !absl::IsResourceExhausted(status)) return status;
      pages += count;
    }
    return pages;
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
    for (unsigned link = 0; link < nvml::kMostNvLinks; ++link) {
      const auto up = nvml_->Get<int>("nvmlDeviceGetNvLinkState", device_, link);
      if (up.ok()) links.push_back({link, *up != 0});
      if (!up.ok() && !absl::IsUnimplemented(up.status()) && !absl::IsInvalidArgument(up.status()))
        return up.status();
      refusal.Update(up.status());
    }
    if (links.empty()) return AbsentOrUnknown(refusal, "NVLink");
    return links;
  }

  absl::StatusOr<double> CountLinks(bool only_up) const {
    ASSIGN_OR_RETURN(const std::vector<Link> links, Links());
    return static_cast<double>(only_up ? std::ranges::count(links, true, &Link::up)
                                       : std::ssize(links));
  }

  absl::StatusOr<double> LinkErrors(unsigned link, const nvml::LinkCounter& counter) const {
    for (const unsigned field : {counter.field, counter.newest_field}) {
      nvml::FieldValue answer{.field = field, .scope = link};
      if (!nvml_->Call("nvmlDeviceGetFieldValues", device_, 1, &answer).ok() || answer.result != 0)
        continue;
      return static_cast<double>(answer.type == nvml::kUnsignedIntValue ? answer.value & UINT32_MAX
                                                                        : answer.value);
    }
    return Number<uint64_t>("nvmlDeviceGetNvLinkErrorCounter", link, counter.oldest_counter);
  }

  absl::StatusOr<double> SumOverLinks(const nvml::LinkCounter& counter) const {
    ASSIGN_OR_RETURN(const std::vector<Link> links, Links());
    if (std::ranges::none_of(links, &Link::up)) return NotFound("no NVLink is up");
    double sum = 0;
    for (const Link& link : links) {
      ASSIGN_OR_RETURN(const double errors, link.up ? LinkErrors(link.number, counter) : 0);
      sum += errors;
    }
    return sum;
  }

  template <typename Info>
  absl::StatusOr<double> FabricReadyBy(const char* query) const {
    const absl::StatusOr<Info> info = nvml_->Get<Info>(query, device_);
    if (!info.ok()) return AbsentOrUnknown(info.status(), "fabric to join");
    if (info->state == nvml::kFabricAbsent) return NotFound("the device has no fabric to join");
    return info->state == nvml::kFabricCompleted && info->status == 0 ? 1 : 0;
  }

  absl::StatusOr<double> FabricReady() const {
    const absl::StatusOr<double> ready =
        FabricReadyBy<nvml::FabricInfo>("nvmlDeviceGetGpuFabricInfoV");
    return absl::IsUnavailable(ready.status())
               ? FabricReadyBy<nvml::FirstFabricInfo>("nvmlDeviceGetGpuFabricInfo")
               : ready;
  }

  const std::unique_ptr<Nvml> nvml_;
  NvmlDevice device_;
  void* events_ = nullptr;
  absl::Status listening_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HealthMonitor>> OpenNvmlMonitor(const std::string& pci_address) {
  absl::StatusOr<std::unique_ptr<Nvml>> nvml = Nvml::Open();
  // That would be the installation's fault, and says nothing of this device.
  if (!nvml.ok()) return Unavailable("{}", Message(nvml.status()));
  ASSIGN_OR_RETURN(NvmlDevice device, (*nvml)->Find(pci_address));
  return std::make_unique<NvmlMonitor>(*std::move(nvml), device);
}

}  // namespace xla_dev::cuda

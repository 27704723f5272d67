#include "scenarios/check/device/inventory.h"

#include <cstdlib>
#include <future>
#include <thread>

#include "system/running_clock.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

template <typename Work>
auto OnOwnThread(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future().share();
  std::thread(std::move(task)).detach();
  return result;
}

template <typename Result>
bool IsReadyBy(Nanos deadline, const std::shared_future<Result>& result) {
  while (result.wait_for(std::chrono::nanoseconds(deadline - RunningTime())) !=
         std::future_status::ready) {
    if (RunningTime() >= deadline) return false;
  }
  return true;
}

// A device that cannot be identified will not open either, and is reported then.
DeviceDescription Unidentified(int ordinal) {
  return {.ordinal = ordinal, .name = "unknown", .driver = "unknown"};
}

// Whether a variable lists the devices to show, and all of those are seen. NVML ignores CUDA's.
bool VariablesExplain(int visible, bool is_passive) {
  for (const std::string name : {"CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"}) {
    const char* const value = std::getenv(name.c_str());
    if (value == nullptr || (is_passive && name.starts_with("CUDA"))) continue;
    std::vector<std::string> listed = Split(value, ',');
    std::erase_if(listed, [](const std::string& entry) {
      return entry.find_first_of("0123456789") == std::string::npos;
    });
    if (!listed.empty()) return std::ssize(listed) <= visible;
  }
  return false;
}

}  // namespace

absl::StatusOr<Inventory> InventoryProbe::Run(Prober& prober) {
  Platform& platform = prober.platform();
  Inventory found{.installation = platform.DescribeInstallation()};
  for (int ordinal = 0; ordinal < platform.device_count(); ++ordinal)
    found.devices.push_back(platform.Identify(ordinal).value_or(Unidentified(ordinal)));
  return found;
}

absl::StatusOr<Inventory> SensorProbe::Run(Prober& prober) {
  prober.RenewTimeout(kSecond);
  Platform& platform = prober.platform();
  const Nanos deadline = RunningTime() + prober.timeout;
  std::vector<std::shared_future<absl::StatusOr<DeviceDescription>>> identities;
  std::vector<std::shared_future<std::vector<GaugeLog>>> gauges;
  for (int ordinal = 0; ordinal < platform.device_count(); ++ordinal) {
    identities.push_back(OnOwnThread([&platform, ordinal] { return platform.Identify(ordinal); }));
    gauges.push_back(OnOwnThread(
        [&platform, ordinal] { return HealthWatch(platform.OpenMonitor(ordinal)).Read(kGauges); }));
  }

  Inventory found{.installation = platform.DescribeInstallation()};
  const GaugeLog hung{.code = absl::StatusCode::kDataLoss,
                      .error = fmt::format("the device hung: NVML gave no answer in {}",
                                           FormatDuration(static_cast<double>(prober.timeout)))};
  for (int ordinal = 0; ordinal < platform.device_count(); ++ordinal) {
    found.devices.push_back(IsReadyBy(deadline, identities[ordinal])
                                ? identities[ordinal].get().value_or(Unidentified(ordinal))
                                : Unidentified(ordinal));
    found.gauges.push_back(IsReadyBy(deadline, gauges[ordinal]) ? gauges[ordinal].get()
                                                                : std::vector(kGauges, hung));
  }
  return found;
}

CheckResult JudgeDriver(const Installation& installation, const std::string& system) {
  std::vector<std::string> parts;
  for (const auto& [component, version] : installation.versions)
    parts.push_back(component + " " + version);
  const std::string versions = parts.empty() ? system : Join(parts, ", ");
  if (installation.fault.empty()) return {Check::kDriver, CheckStatus::kPass, versions};
  return {Check::kDriver,
          CheckStatus::kFail,
          installation.fault + "; " + versions,
          {"the driver was upgraded while it was loaded, or its files are mixed",
           "reboot, or install the driver again"}};
}

CheckResult JudgeDeviceCount(int visible, int installed, const CheckOptions& options) {
  const std::optional<int> expected = options.expected_devices;
  const bool unexplained = !expected && options.ordinals.empty() &&
                           !VariablesExplain(visible, options.level == kPassiveLevel);
  CheckResult result{.id = Check::kDeviceCount,
                     .status = CheckStatus::kPass,
                     .message = FormatCount(visible, "device") + " visible",
                     .value = visible};
  if (installed > visible) result.message += fmt::format(", of {} in the machine", installed);
  const Advice hidden = {
      "CUDA_VISIBLE_DEVICES, a container or a scheduler hides some, or the driver could not start "
      "them",
      "compare nvidia-smi -L with lspci -d 10de:, and look for NVRM in dmesg"};
  if (expected) {
    result.expected = *expected;
    result.source = kDeviceCountSource;
  }
  if (expected && visible != *expected) {
    result.status = CheckStatus::kFail;
    result.advice =
        visible > *expected   ? Advice{"this is another kind of node", "correct --expect-devices"}
        : installed > visible ? hidden
                              : Advice{"a card is missing, or has fallen off the bus",
                                       "check its seating and power, and look for Xid 79 in dmesg"};
  } else if (visible < installed &&
             (unexplained || visible * options.rank.count_on_node != installed)) {
    // A scheduler would send jobs to a GPU that is on the bus and unseen.
    result.status = unexplained && options.for_scheduler ? CheckStatus::kFail : CheckStatus::kWarn;
    result.unsettled = unexplained && !options.for_scheduler;
    result.expected = installed;
    result.source = "the PCI bus and NVML";
    result.advice = hidden;
    if (unexplained) result.advice.next_step += "; if it is by design, give --expect-devices";
  }
  return result;
}

std::vector<CheckResult> JudgeNoDevice(const absl::Status& error, int on_bus,
                                       const CheckOptions& options) {
  // A driver that hangs, crashes or differs from its library has been loaded for some GPU.
  const bool lacks_driver =
      absl::IsNotFound(error) || absl::IsUnavailable(error) || absl::IsUnimplemented(error);
  if (options.for_scheduler && lacks_driver && on_bus == 0 && !options.expected_devices) {
    return {{.id = Check::kDeviceCount,
             .status = CheckStatus::kPass,
             .message = "the node has no GPU, and none is expected",
             .value = 0}};
  }
  Advice advice = options.explain_unusable_platform();
  if (advice.cause.empty())
    advice = {"the worker that looks for devices failed or was killed",
              "look in the system's log for why, and check again"};
  return {
      {.id = Check::kDeviceCount,
       .status = CheckStatus::kFail,
       .message = (options.platform == "host" ? "no device was found: " : "no GPU was found: ") +
                  Message(error),
       .advice = advice,
       .value = 0},
      {.id = Check::kDriver, .message = "no device was found", .excused = true}};
}

}  // namespace xla_dev::check

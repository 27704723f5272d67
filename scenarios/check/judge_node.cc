#include <cstdlib>

#include "scenarios/check/judges.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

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

CheckResult JudgeDriver(const Installation& installation, const std::string& system) {
  std::vector<std::string> parts;
  for (const auto& [component, version] : installation.versions)
    parts.push_back(component + " " + version);
  const std::string versions = parts.empty() ? system : Join(parts, ", ");
  if (installation.fault.empty()) return {"driver", CheckStatus::kPass, versions};
  return {"driver",
          CheckStatus::kFail,
          installation.fault + "; " + versions,
          {"the driver was upgraded while it was loaded, or its files are mixed",
           "reboot, or install the driver again"}};
}

CheckResult JudgeDeviceCount(int visible, int installed, const CheckOptions& options) {
  const std::optional<int> expected = options.expected_devices;
  const bool unexplained = !expected && options.ordinals.empty() &&
                           !VariablesExplain(visible, options.level == kPassiveLevel);
  CheckResult result{.name = "device_count",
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
    result.unsettled = unexplained;
    result.status = CheckStatus::kWarn;
    result.expected = installed;
    result.source = "the PCI bus and NVML";
    result.advice = hidden;
    if (unexplained) result.advice.next_step += "; if it is by design, give --expect-devices";
  }
  return result;
}

}  // namespace xla_dev::check

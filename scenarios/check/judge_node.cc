#include <algorithm>
#include <array>
#include <cstdlib>

#include "scenarios/check/judges.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

struct ProbeWords {
  std::string_view probe;  // Or how its name starts.
  const char* passed;
  const char* doing;
  const char* wrong_data_cause;
};

constexpr const char* kLinkCorrupts =
    "the PCIe link corrupts data: a bad riser, slot or connector, or else bad memory at one end";

constexpr auto kProbeWords = std::to_array<ProbeWords>({
    {"open", "the device opens", "opening it", ""},
    {"release", "the device is released cleanly", "releasing it", ""},
    {"launch_latency", "", "a run of small kernels", "the device loses or repeats work"},
    {"launch", "a kernel runs", "its first kernel", "the device cannot compute"},
    {"ordering", "streams keep their order and wait for events", "waits between streams",
     "the driver or the device breaks the order of work"},
    {"arithmetic", "integer and floating-point results are right", "a kernel",
     "a faulty compute unit, which corrupts results silently"},
    {"copies", "uploads, downloads and copies on the device arrive whole",
     "an upload, a download or a copy", kLinkCorrupts},
    {"recovery", "work goes on after a stream has failed", "recovery from a failed stream",
     "the driver does not contain a stream's failure"},
    {"memory", "", "a test of its memory", "a bad or stuck memory cell"},
    {"burn_in", "", "the burn-in", "the device miscalculates or corrupts data under load"},
    {"", "", "large copies", kLinkCorrupts},
});

// Whether a variable lists the devices to show, and all of those are seen.
bool VariablesExplain(int visible) {
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"}) {
    const char* const value = std::getenv(name);
    if (value == nullptr) continue;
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
  const bool unexplained = !expected && options.ordinals.empty() && !VariablesExplain(visible);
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

CheckResult JudgeProbe(const std::string& probe, const absl::Status& status) {
  const ProbeWords& words = *std::ranges::find_if(
      kProbeWords, [&](const ProbeWords& one) { return probe.starts_with(one.probe); });
  if (status.ok()) return {probe, CheckStatus::kPass, words.passed};
  const std::string error = Message(status);
  const auto says = [&](const char* text) { return error.find(text) != std::string::npos; };
  CheckResult result{probe, CheckStatus::kFail, error, {"", kReturnIt}};
  if (absl::IsDataLoss(status)) {
    const bool on_device = says("before it was copied") || says("a copy on the device");
    result.advice.cause = on_device ? "faulty device memory" : words.wrong_data_cause;
    if (result.advice.cause == kLinkCorrupts)
      result.advice.next_step =
          "reseat the card or try it in another slot; if the fault follows it, send it back";
  } else if (absl::IsDeadlineExceeded(status)) {
    result.message = fmt::format("the device hung during {}: {}", words.doing, error);
    result.advice = {"the device or its driver has stopped responding",
                     std::string("look for an Xid in dmesg, then ") + kReturnIt};
  } else if (says("cannot allocate") || says("cannot pin") || says("DEVICE_UNAVAILABLE") ||
             says("OUT_OF_MEMORY")) {
    result.advice = {"another process or a limit holds the device or the memory",
                     "stop other work, and check again"};
  } else {
    result.message = fmt::format("the device failed during {}: {}", words.doing, error);
    result.advice.cause = says("context is dead")
                              ? "a sticky fault on the device, which kills its context"
                              : "a fault of the device or its driver";
  }
  return result;
}

}  // namespace xla_dev

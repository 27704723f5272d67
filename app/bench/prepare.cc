#include "app/bench/prepare.h"

#include <algorithm>

#include "scenarios/plugin/find_plugin.h"
#include "system/stop_signal.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

absl::Status CheckFlags(plugin::Surveyor& surveyor, const Selection& selection) {
  const std::string& platform = selection.plugin->description.platform;
  for (const std::string& set : selection.sets) {
    const std::string name(Trim(set.substr(0, set.find('='))));
    if (!IsXlaFlag(name)) continue;
    // XLA takes the flags of every platform without a word.
    if (platform == "cpu" ? name.starts_with("xla_gpu_") || name.starts_with("xla_tpu_")
                          : name.starts_with("xla_cpu_")) {
      return InvalidArgument("--set {}: it has no effect on {}", Quote(name), platform);
    }
    for (const std::string& value : Split(set.substr(set.find('=') + 1), ',')) {
      const absl::Status status = surveyor.CheckFlags({{name, std::string(Trim(value))}});
      if (absl::IsInvalidArgument(status)) return Annotate(status, "--set " + Quote(set));
    }
  }
  return absl::OkStatus();
}

absl::Status TryPrograms(plugin::Surveyor& surveyor, const SurveyOptions& options,
                         Selection& selection) {
  std::vector<UserProgram>& programs = selection.programs;
  constexpr Nanos kLongCompile = 600 * kSecond;
  for (UserProgram& program : programs) {
    program.survey =
        surveyor.TryProgram(program.source, options.timeout == 0 ? kLongCompile : options.timeout);
    if (StopSignal() != 0) return Aborted("interrupted");
  }
  const auto is_refused = [](const UserProgram& program) {
    return absl::IsInvalidArgument(program.survey.status());
  };
  if (!programs.empty() && std::ranges::all_of(programs, is_refused))
    return Annotate(programs.front().survey.status(), programs.front().label);
  const auto has_run = [](const UserProgram& program) { return program.survey.ok(); };
  // Without them, the rates still stand.
  if (options.measures_peaks && std::ranges::any_of(programs, has_run))
    selection.peaks = surveyor.MeasurePeaks().value_or(plugin::Peaks());
  return absl::OkStatus();
}

// The runtime's devices for the same hardware, of which it knows more.
std::optional<DeviceList> FindOwnDevices(const pjrt::PluginDescription& plugin, Nanos timeout) {
  DeviceRequest request{.platform = plugin::OwnPlatformFor(plugin.platform).value_or(""),
                        .timeout = timeout};
  if (request.platform.empty()) return std::nullopt;
  for (const DeviceDescription& device : plugin.devices) request.ordinals.push_back(device.ordinal);
  absl::StatusOr<DeviceList> found = RequestDevices(request);
  if (!found.ok() || !found->unusable.empty()) return std::nullopt;
  return *std::move(found);
}

}  // namespace

absl::StatusOr<DeviceList> FindDevices(const DeviceRequest& request,
                                       std::vector<std::string>& warnings) {
  XLA_DEV_ASSIGN_OR_RETURN(DeviceList found, RequestDevices(request));
  const bool asked_for = request.all_devices || !request.ordinals.empty();
  for (const UnusableDevice& device : found.unusable) {
    const std::string text =
        fmt::format("{}:{} cannot be used: {}", found.platform, device.ordinal, device.cause);
    if (asked_for || found.devices.empty()) return Unavailable("{}", text);
    warnings.push_back(text);
  }
  return found;
}

absl::StatusOr<DeviceList> SurveyPlugin(const pjrt::Plugin& plugin, const DeviceRequest& request,
                                        const SurveyOptions& options, Selection& selection) {
  {
    plugin::Surveyor surveyor(plugin, request);
    XLA_DEV_ASSIGN_OR_RETURN(selection.plugin, surveyor.DescribePlugin());
    XLA_DEV_RETURN_IF_ERROR(CheckFlags(surveyor, selection));
    XLA_DEV_RETURN_IF_ERROR(TryPrograms(surveyor, options, selection));
  }  // Its worker must be gone, or it would count as another process on the GPU.
  const std::optional<DeviceList> own =
      FindOwnDevices(selection.plugin->description, request.timeout);
  selection.has_own_devices = own.has_value();
  return own.value_or(selection.plugin->ToDeviceList());
}

}  // namespace xla_dev::bench

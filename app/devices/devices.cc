#include "app/cli/console.h"
#include "app/cli/device_options.h"
#include "app/commands.h"
#include "reports/formats/text.h"
#include "reports/model/context.h"
#include "scenarios/engine/choose_engine.h"
#include "scenarios/engine/survey.h"
#include "scenarios/worker/device_list.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

struct DevicesFlags {
  DeviceOptions device;
  bool json = false;
};

std::string Identity(const DeviceDescription& device) {
  std::vector<std::string> parts;
  const auto add = [&](const char* label, const std::string& value) {
    if (!value.empty()) parts.push_back(label + value);
  };
  add("", device.uuid);
  add("PCI ", device.pci_address);
  add("NUMA node ", device.numa_node < 0 ? "" : std::to_string(device.numa_node));
  add("compute capability ", device.compute_capability);
  add("serial ", device.serial);
  add("VBIOS ", device.vbios);
  return parts.empty() ? "" : Wrap("        ", Join(parts, " · "));
}

std::string RenderText(const DeviceList& found) {
  std::string text;
  for (const DeviceDescription& device : found.devices) {
    text += fmt::format("{}\n{}", DeviceHeadline(found.platform, device), Identity(device));
  }
  for (const UnusableDevice& device : found.unusable) {
    text += Wrap(fmt::format("{}:{}  ", found.platform, device.ordinal),
                 "cannot be used: " + device.cause);
  }
  return text;
}

std::string RenderAsJson(const DeviceList& found, const Facts& xla = {}) {
  std::vector<Facts> devices;
  std::vector<Facts> unusable;
  for (const DeviceDescription& device : found.devices) {
    Facts& facts = devices.emplace_back(DeviceFacts(device));
    facts.insert(facts.end(), xla.begin(), xla.end());
  }
  for (const UnusableDevice& device : found.unusable) {
    unusable.push_back({{"ordinal", int64_t{device.ordinal}}, {"cause", device.cause}});
  }
  return RenderDevicesJson(found.platform, devices, unusable);
}

int ShowXla(const DevicesFlags& flags, const DeviceRequest& request) {
  const auto choice =
      engine::ChooseEngine({flags.device.plugin, flags.device.python, request.platform}, {});
  if (!choice.ok()) return ComplainOfEngine(choice.status());
  const auto survey = engine::Surveyor(choice->engine, request).Describe();
  if (!survey.ok()) return ComplainOfEngine(survey.status());
  const DeviceList devices = survey->ToDeviceList();
  return PrintResult(flags.json ? RenderAsJson(devices, survey->ToFacts())
                                : survey->Headline() + "\n" + RenderText(devices));
}

int RunDevices(const DevicesFlags& flags) {
  DeviceRequest request = flags.device.Request();
  request.all_devices = request.ordinals.empty();
  if (flags.device.plugin || flags.device.python) return ShowXla(flags, request);
  const absl::StatusOr<DeviceList> found = RequestDevices(request);
  if (!found.ok()) return ComplainOfDevices(found.status(), flags.device);
  const int printed = PrintResult(flags.json ? RenderAsJson(*found) : RenderText(*found));
  return found->unusable.empty() ? printed : kExitUnusableDevice;
}

}  // namespace

Command DevicesCommand() {
  const auto flags = std::make_shared<DevicesFlags>();
  return {"devices",
          "Show the devices",
          {
              {"--json", "", &flags->json, "Print JSON"},
              flags->device.PlatformFlag(),
              flags->device.PythonFlag("Show the devices of this Python's JAX"),
              flags->device.PluginFlag("Show the devices of this PJRT plug-in"),
              flags->device.DevicesFlag("all"),
              flags->device.TimeoutFlag(
                  "Give up if opening the devices takes longer than this (default: 2m)"),
          },
          "",
          [flags] { return RunDevices(*flags); }};
}

}  // namespace xla_dev

#include "app/check/program_options.h"

#include <cstdlib>

#include "scenarios/engine/choose_engine.h"
#include "scenarios/engine/survey.h"
#include "system/command_line.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev::check {
namespace {

// XLA makes as many devices of a CPU as it is asked for.
std::vector<DeviceDescription> MakeCpuDevices(const pjrt::XlaDescription& xla,
                                              CheckOptions& options) {
  const int wanted = options.ordinals.empty() ? static_cast<int>(xla.devices.size())
                                              : std::ranges::max(options.ordinals) + 1;
  const int count = std::max(wanted, options.replay->source.program.devices());
  // XLA splits its loops by the number of devices, so every worker must see them all.
  setenv("JAX_NUM_CPU_DEVICES", std::to_string(count).c_str(), /*overwrite=*/1);
  if (pjrt::Plugin& plugin = options.replay->engine.plugin; plugin.name == "cpu")
    plugin.options["cpu_device_count"] = int64_t{count};
  std::vector<DeviceDescription> devices(count, xla.devices.front());
  for (int i = 0; i < count; ++i) {
    devices[i].ordinal = i;
    devices[i].name = ReadHostResources().cpu_model;
  }
  return devices;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ChooseProgram(const DeviceOptions& device,
                                                       CheckOptions& options) {
  ReplayOptions& replay = *options.replay;
  std::vector<engine::ProgramFile> files;
  if (replay.label != kBuiltinProgram) {
    XLA_DEV_ASSIGN_OR_RETURN(files.emplace_back(), engine::ProgramFile::Open(replay.label, {}));
  }
  const std::string& named = device.devices.platform;
  // Only a program makes ChooseEngine look for XLA, so the built-in one needs a file to stand for
  // it.
  const std::vector<engine::ProgramFile> stand_in = {
      {.path = kBuiltinProgram, .bytes = BuiltinProgram(/*is_for_cpu=*/true).program.code}};
  XLA_DEV_ASSIGN_OR_RETURN(
      engine::EngineChoice choice,
      engine::ChooseEngine({device.plugin, device.python, named, /*needs_xla=*/true},
                           files.empty() ? stand_in : files));
  replay.engine = choice.engine;
  replay.source = std::move(choice.sources.front());

  // On a node of NVIDIA's, a card that XLA cannot open is a finding for the probes to make.
  options.platform = AcceleratorPlatformName();
  const bool is_own =
      replay.engine.platform == options.platform || replay.engine.plugin.name == options.platform;
  if (!is_own) {
    XLA_DEV_ASSIGN_OR_RETURN(
        const engine::XlaSurvey xla,
        engine::Surveyor(replay.engine,
                         {.all_devices = true, .timeout = options.timeout + 10 * kSecond})
            .Describe());
    options.platform =
        engine::OwnPlatformFor(xla.description.platform).value_or(xla.description.platform);
    if (options.platform == "host") {
      replay.devices = MakeCpuDevices(xla.description, options);
    } else if (options.platform != AcceleratorPlatformName()) {
      replay.devices = xla.description.devices;
    }
  }
  if (!replay.devices.empty() && (options.level > 1 || options.rendezvous))
    return InvalidArgument("on {}, --program cannot be used with --level 2 or 3, or with --network",
                           options.platform);
  replay.fell_back_to_cpu = options.platform == "host" && named.empty() && !device.plugin &&
                            VariableOrEmpty("JAX_PLATFORMS") != "cpu";
  if (files.empty()) replay.source = BuiltinProgram(options.platform == "host");
  replay.source.fits_random_inputs = true;
  std::vector<std::string> read = choice.Paths();
  for (const engine::ProgramFile& file : files)
    std::ranges::copy(file.Paths(), std::back_inserter(read));
  return read;
}

}  // namespace xla_dev::check

#include "app/cli/device_options.h"

#include <algorithm>

#include <absl/strings/numbers.h>

#include "app/cli/console.h"
#include "app/cli/flag_values.h"
#include "scenarios/cluster/meeting.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev {
namespace {

absl::Status ParseOrdinals(const std::string& list, DeviceRequest& request) {
  request.all_devices = Lowercase(list) == "all";
  if (request.all_devices) return absl::OkStatus();
  for (const std::string& text : Split(list, ',')) {
    int ordinal = 0;
    if (!absl::SimpleAtoi(text, &ordinal) || ordinal < 0)
      return InvalidArgument("it takes numbers such as 0,2 or the word all, not {}", Quote(text));
    if (std::ranges::count(request.ordinals, ordinal) == 0) request.ordinals.push_back(ordinal);
  }
  return request.ordinals.empty() ? InvalidArgument("it needs a value") : absl::OkStatus();
}

}  // namespace

DeviceRequest DeviceOptions::Request() const {
  DeviceRequest request = devices;
  request.timeout = timeout.value_or(120 * kSecond);
  return request;
}

int ComplainOfDevices(const absl::Status& error, const DeviceOptions& options) {
  if (StopSignal() != 0) {
    return Complain("interrupted before measuring", kExitSignalBase + StopSignal());
  }
  const DeviceRequest& asked = options.devices;
  const bool was_default = asked.platform.empty() && asked.ordinals.empty() && !asked.all_devices;
  return Complain(
      Message(error) + (was_default ? ". To use the CPU instead, pass --platform host" : ""),
      kExitUnusableDevice);
}

int ComplainOfEngine(const absl::Status& error) {
  if (StopSignal() != 0) return Complain("interrupted", kExitSignalBase + StopSignal());
  return absl::IsInvalidArgument(error) ? ComplainOfModule(error)
                                        : Complain(error, kExitUnusableDevice);
}

Flag DeviceOptions::PlatformFlag() {
  return {"--platform", "host|cuda", Parsed(&devices.platform, CanonicalPlatformName),
          "Where to run (default: cuda if there is an NVIDIA GPU or driver, otherwise host)"};
}

Flag DeviceOptions::PluginFlag(const std::string& help) {
  return Flag{"--plugin", "cpu|cuda|NAME|PATH", &plugin, help}.Excluding(
      {"--platform", "--python"});
}

Flag DeviceOptions::PythonFlag(const std::string& help) {
  return {"--python", "FILE", &python, help};
}

Flag DeviceOptions::DevicesFlag(const std::string& by_default) {
  return {"--device", "N[,N...]|all",
          FlagTarget([this](const std::string& list) { return ParseOrdinals(list, devices); }),
          "Which devices to use (default: " + by_default + ")"};
}

Flag DeviceOptions::OneDeviceFlag() {
  const auto store = [this](const std::string& list) {
    XLA_DEV_RETURN_IF_ERROR(ParseOrdinals(list, devices));
    return devices.ordinals.size() == 1 ? absl::OkStatus()
                                        : InvalidArgument("this command takes one device");
  };
  return {"--device", "N", FlagTarget(store),
          "Which device to use (default: the first usable one)"};
}

Flag DeviceOptions::TimeoutFlag(const std::string& help) {
  return {"--timeout", "TIME", TimeSpan(&timeout), help};
}

absl::Status ClusterFlags::Check(const Rank& rank) const {
  if (!rendezvous) return absl::OkStatus();
  if (rendezvous->empty()) return InvalidArgument("--rendezvous needs a folder");
  if (rank.number >= rank.count && rank.count > 1) {
    return InvalidArgument(
        "the world size is wrong: this is rank {}, and a world size of {} has only the ranks 0 to "
        "{}",
        rank.number, rank.count, rank.count - 1);
  }
  if (rank.count < 2) {
    return InvalidArgument(
        "--rendezvous needs a world size of 2 or more. Start the ranks with srun, mpirun or "
        "torchrun, or set WORLD_SIZE, and RANK or JOB_COMPLETION_INDEX");
  }
  return ChooseInterface(interface).status();
}

Flag ClusterFlags::RendezvousFlag() {
  return {"--rendezvous", "FOLDER", &rendezvous,
          "A folder that all ranks share, where they find each other"};
}

Flag ClusterFlags::InterfaceFlag() {
  return Flag{
      "--interface", "NAME", &interface,
      "The network interface between the nodes (default: that of the default route, or NCCL's "
      "choice)"}
      .Needing("--rendezvous");
}

}  // namespace xla_dev

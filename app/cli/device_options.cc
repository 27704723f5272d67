#include "app/cli/device_options.h"

#include <algorithm>

#include <absl/strings/numbers.h>

#include "app/cli/console.h"
#include "app/cli/flag_values.h"
#include "scenarios/cluster/interfaces.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev {

absl::StatusOr<Nanos> ParseTimeout(const DeviceOptions& options) {
  Nanos timeout = 0;
  XLA_DEV_RETURN_IF_ERROR(ParseTimeFlag("--timeout", options.timeout, timeout));
  return timeout;
}

absl::StatusOr<DeviceRequest> ParseDeviceOptions(const DeviceOptions& options) {
  DeviceRequest request;
  XLA_DEV_ASSIGN_OR_RETURN(const Nanos timeout, ParseTimeout(options));
  request.timeout = timeout == 0 ? 120 * kSecond : timeout;
  if (options.platform && options.plugin)
    return InvalidArgument("give --platform for xla-dev's own runtime or --plugin, and not both");
  if (options.python && options.plugin)
    return InvalidArgument("give --python for JAX or --plugin, and not both");
  if (options.platform) {
    XLA_DEV_ASSIGN_OR_RETURN(request.platform, CanonicalPlatformName(*options.platform));
  }
  if (!options.devices) return request;
  request.all_devices = Lowercase(*options.devices) == "all";
  if (request.all_devices) return request;
  for (const std::string& text : Split(*options.devices, ',')) {
    int ordinal = 0;
    if (!absl::SimpleAtoi(text, &ordinal) || ordinal < 0) {
      return InvalidArgument("--device takes numbers such as 0,2 or the word all, not {}",
                             Quote(text));
    }
    if (std::ranges::count(request.ordinals, ordinal) == 0) request.ordinals.push_back(ordinal);
  }
  if (request.ordinals.empty()) return InvalidArgument("--device needs a value");
  return request;
}

int ComplainOfDevices(const absl::Status& error, const DeviceOptions& options) {
  if (StopSignal() != 0) {
    return Complain("interrupted before measuring", kExitSignalBase + StopSignal());
  }
  const bool was_default = !options.platform && !options.devices;
  return Complain(
      Message(error) + (was_default ? ". To use the CPU instead, pass --platform host" : ""),
      kExitUnusableDevice);
}

int ComplainOfEngine(const absl::Status& error) {
  if (StopSignal() != 0) return Complain("interrupted", kExitSignalBase + StopSignal());
  return absl::IsInvalidArgument(error) ? ComplainOfModule(error)
                                        : Complain(error, kExitUnusableDevice);
}

Flag PlatformFlag(DeviceOptions& options) {
  return {"--platform", "host|cuda", &options.platform,
          "Where to run (default: cuda if there is an NVIDIA GPU or driver, otherwise host)"};
}

Flag PluginFlag(DeviceOptions& options, const std::string& help) {
  return {"--plugin", "cpu|cuda|NAME|PATH", &options.plugin, help};
}

Flag PythonFlag(DeviceOptions& options, const std::string& help) {
  return {"--python", "FILE", &options.python, help};
}

Flag DevicesFlag(DeviceOptions& options, const std::string& by_default) {
  return {"--device", "N[,N...]|all", &options.devices,
          "Which devices to use (default: " + by_default + ")"};
}

Flag OneDeviceFlag(DeviceOptions& options) {
  return {"--device", "N", &options.devices, "Which device to use (default: the first usable one)"};
}

absl::Status ClusterFlags::Check(const Rank& rank) const {
  if (!rendezvous)
    return interface ? InvalidArgument("--interface needs --rendezvous") : absl::OkStatus();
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
  return {"--interface", "NAME", &interface,
          "The network interface between the nodes (default: that of the default route, or NCCL's "
          "choice)"};
}

}  // namespace xla_dev

#include "scenarios/check/node/node_files.h"

#include <algorithm>
#include <filesystem>

#include <absl/time/clock.h>

#include "scenarios/check/node/port_counters.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev::check {
namespace {

class SystemTree {
 public:
  explicit SystemTree(std::string root) : root_(std::move(root)) {}

  // A folder that is not there has no names. Any other error becomes an entry of `folders`.
  std::vector<std::string> List(const std::string& path, std::vector<SystemFolder>& folders) const {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(root_ + path, error), end;
         !error && entry != end; entry.increment(error))
      names.push_back(entry->path().filename());
    if (error && error != std::errc::no_such_file_or_directory)
      folders.push_back({.name = path, .path = path, .errors = {{"", error.message()}}});
    std::ranges::sort(names, {},
                      [](const std::string& name) { return std::pair(name.size(), name); });
    return names;
  }

  SystemFolder Read(const std::string& name, const std::string& path,
                    const std::vector<std::string>& files) const {
    SystemFolder folder{Printable(name), Printable(path)};
    for (const std::string& file : files) {
      const std::string whole = fmt::format("{}{}/{}", root_, path, file);
      std::error_code ignored;
      if (std::filesystem::symlink_status(whole, ignored).type() ==
          std::filesystem::file_type::not_found)
        continue;
      const absl::StatusOr<std::string> text = ReadFile(whole, 64 * kKiB);
      if (text.ok()) {
        folder.texts[file] = Trim(*text);
      } else {
        const std::string error = Message(text.status());
        folder.errors[file] = Trim(error.substr(error.rfind(':') + 1));
      }
    }
    return folder;
  }

  // A device's link in /sys/bus/pci/devices leads to a folder inside those of its bridges.
  std::vector<std::string> BridgesAbove(const std::string& path) const {
    std::vector<std::string> bridges;
    std::error_code ignored;
    for (auto folder = std::filesystem::canonical(root_ + path, ignored).parent_path();
         std::ranges::count(folder.filename().string(), ':') == 2; folder = folder.parent_path())
      bridges.push_back(folder.filename());
    return bridges;
  }

 private:
  const std::string root_;
};

std::vector<SystemFolder> ReadPorts(const SystemTree& tree) {
  std::vector<std::string> files = {"state", "phys_state", "rate", "link_layer"};
  for (const PortCounter& counter : kPortCounters) files.emplace_back(counter.file);
  std::vector<SystemFolder> ports;
  for (const std::string& adapter : tree.List("/sys/class/infiniband", ports)) {
    const std::string path = "/sys/class/infiniband/" + adapter + "/ports";
    for (const std::string& port : tree.List(path, ports))
      ports.push_back(tree.Read(fmt::format("{} port {}", adapter, port),
                                fmt::format("{}/{}", path, port), files));
  }
  return ports;
}

std::vector<SystemFolder> ReadPciDevices(const SystemTree& tree) {
  std::vector<SystemFolder> devices;
  for (const std::string& address : tree.List("/sys/bus/pci/devices", devices)) {
    const std::string path = "/sys/bus/pci/devices/" + address;
    devices.push_back(tree.Read(address, path,
                                {"aer_dev_fatal", "aer_dev_nonfatal", "aer_dev_correctable",
                                 "max_link_speed", "max_link_width"}));
    devices.back().bridges = tree.BridgesAbove(path);
  }
  return devices;
}

std::vector<SystemFolder> ReadMemoryControllers(const SystemTree& tree) {
  std::vector<SystemFolder> controllers;
  for (const std::string& name : tree.List("/sys/devices/system/edac/mc", controllers)) {
    if (name.starts_with("mc"))
      controllers.push_back(
          tree.Read(name, "/sys/devices/system/edac/mc/" + name, {"ue_count", "ce_count"}));
  }
  return controllers;
}

}  // namespace

NodeFiles ReadNodeFiles(const std::string& root, double log_seconds) {
  const SystemTree tree(root);
  const double uptime = ToNumber(Split(ReadSystemFile(root + "/proc/uptime"), ' ').front());
  return {.boot_id = ReadSystemFile(root + "/proc/sys/kernel/random/boot_id"),
          .time = absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()),
          .accelerators_on_bus = CountAcceleratorsOnBus(root),
          .ports = ReadPorts(tree),
          .pci_devices = ReadPciDevices(tree),
          .memory_controllers = ReadMemoryControllers(tree),
          .log = ReadKernelLog(root + "/dev/kmsg", log_seconds > 0 ? uptime - log_seconds : 0)};
}

}  // namespace xla_dev::check

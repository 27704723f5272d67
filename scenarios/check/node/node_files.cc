#include "scenarios/check/node/node_files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include <absl/time/clock.h>

#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev::check {
namespace {

class SystemTree {
 public:
  explicit SystemTree(const NodeFilesProbe& probe) : root_(probe.root), refused_(probe.refused) {}

  // A folder that is not there has no names. Any other error becomes an entry of `folders`.
  std::vector<std::string> List(const std::string& path, std::vector<SystemFolder>& folders) const {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(root_ + path, error), end;
         !error && entry != end; entry.increment(error))
      names.push_back(entry->path().filename());
    if (error && error != std::errc::no_such_file_or_directory)
      folders.push_back({.name = path, .path = path, .errors = {{"", error.value()}}});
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
      if (refused_.contains(fmt::format("{}/{}", folder.path, file))) {
        folder.errors[file] = EINVAL;
        continue;
      }
      // The kernel gives such a file whole, in one page at most.
      std::array<char, 4 * kKiB> text{};
      const UniqueFd opened(open(whole.c_str(), O_RDONLY | O_CLOEXEC));
      const ssize_t size = opened.valid() ? read(opened.get(), text.data(), text.size()) : -1;
      if (size < 0) folder.errors[file] = errno;
      if (size >= 0) folder.texts[file] = Trim({text.data(), static_cast<size_t>(size)});
    }
    return folder;
  }

  bool Has(const std::string& path) const { return access((root_ + path).c_str(), F_OK) == 0; }

  // Empty unless `path` leads to a PCI device's folder.
  std::string AddressAt(const std::string& path) const {
    std::error_code ignored;
    std::string name = std::filesystem::canonical(root_ + path, ignored).filename();
    return std::ranges::count(name, ':') == 2 ? name : "";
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
  const std::set<std::string> refused_;
};

void AddCarrierLosses(const SystemTree& tree, const std::string& adapter_path, SystemFolder& port) {
  if (port.Text("link_layer") != "Ethernet") return;
  std::vector<SystemFolder> ignored;
  const std::string net = adapter_path + "/device/net/";
  const std::vector<std::string> interfaces = tree.List(net, ignored);
  if (interfaces.size() != 1) return;
  const SystemFolder interface = tree.Read("", net + interfaces.front(), {"carrier_down_count"});
  if (!interface.texts.empty()) port.texts[kCarrierLosses] = interface.texts.begin()->second;
}

std::vector<PortFiles> ReadPorts(const SystemTree& tree, const std::vector<std::string>& fabric) {
  std::vector<std::string> files = {"state",          "phys_state",      "rate",
                                    "link_layer",     PortFiles::kWidth, PortFiles::kBestWidth,
                                    PortFiles::kSpeed};
  for (const PortCounter& counter : kPortCounters) files.emplace_back(counter.file);
  std::vector<SystemFolder> unlisted;
  std::vector<PortFiles> ports;
  for (const std::string& adapter : tree.List("/sys/class/infiniband", unlisted)) {
    const std::string path = "/sys/class/infiniband/" + adapter;
    for (const std::string& number : tree.List(path + "/ports", unlisted)) {
      if (!fabric.empty() && !NamesPort(fabric, adapter, number)) continue;
      ports.push_back({tree.Read(fmt::format("{} port {}", adapter, number),
                                 fmt::format("{}/ports/{}", path, number), files),
                       Printable(adapter), Printable(number), tree.AddressAt(path + "/device"),
                       tree.Has(path + "/device/physfn") || tree.Has(path + "/device/sfnum")});
      AddCarrierLosses(tree, path, ports.back().folder);
    }
  }
  for (SystemFolder& folder : unlisted) ports.push_back({std::move(folder)});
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

bool NamesPort(const std::vector<std::string>& patterns, const std::string& adapter,
               const std::string& number) {
  const std::string port = adapter + ":" + number;
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), adapter.c_str(), 0) == 0 ||
           fnmatch(pattern.c_str(), port.c_str(), 0) == 0;
  });
}

absl::StatusOr<NodeFiles> NodeFilesProbe::Run(Prober& prober) const {
  // A first request has extra time for CUDA to start, which this probe does not need.
  prober.RenewTimeout();
  const SystemTree tree(*this);
  return NodeFiles{.boot_id = Printable(ReadSystemFile(root + "/proc/sys/kernel/random/boot_id")),
                   .time = absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()),
                   .uptime = ToNumber(Split(ReadSystemFile(root + "/proc/uptime"), ' ').front()),
                   .accelerators_on_bus = CountAcceleratorsOnBus(root),
                   .ports = ReadPorts(tree, fabric),
                   .pci_devices = ReadPciDevices(tree),
                   .memory_controllers = ReadMemoryControllers(tree),
                   .log = ReadKernelLog(root + "/dev/kmsg")};
}

}  // namespace xla_dev::check

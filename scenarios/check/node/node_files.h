#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "reports/check/check_report.h"
#include "scenarios/check/node/kernel_log.h"
#include "scenarios/check/probe.h"

namespace xla_dev::check {

// An error counter of an InfiniBand port, and how far it may rise. The limits are NVSentinel's,
// except that a receiver which was not ready only warns: that is a program's doing.
struct PortCounter {
  const char* file;
  double full;  // Where the counter stops, by its width in InfiniBand's specification.
  CheckStatus otherwise;
  double most = 0;
  double seconds = 0;  // The period in which the counter may rise by `most`.
  bool blames_link = true;
};

// A RoCE port counts its flaps in its network interface's folder. This name stands for that file.
inline constexpr const char* kCarrierLosses = "net/carrier_down_count";

inline constexpr auto kPortCounters = std::to_array<PortCounter>({
    {"counters/link_downed", 0xff, CheckStatus::kFail},
    {kCarrierLosses, 0xffffffff, CheckStatus::kFail},
    {"counters/local_link_integrity_errors", 0xf, CheckStatus::kFail},
    {"counters/excessive_buffer_overrun_errors", 0xf, CheckStatus::kFail},
    {"hw_counters/rnr_nak_retry_err", 0xffffffff, CheckStatus::kWarn, 0, 0, /*blames_link=*/false},
    {"counters/symbol_error", 0xffff, CheckStatus::kFail, 120, 3600},
    {"counters/link_error_recovery", 0xff, CheckStatus::kWarn, 5, 60},
    {"counters/port_rcv_errors", 0xffff, CheckStatus::kWarn, 10, 1},
    {"counters/port_xmit_discards", 0xffff, CheckStatus::kWarn, 100, 1},
});

// Some files of one folder in /sys. A file that is in neither map does not exist.
struct SystemFolder {
  std::string Text(const std::string& file) const {
    return texts.contains(file) ? texts.at(file) : "";
  }

  std::string name;  // "mlx5_0 port 1", a PCI address or "mc0".
  std::string path;
  std::map<std::string, std::string> texts;
  // The errno of each unreadable file. The name "" is for a folder that cannot be listed.
  std::map<std::string, int> errors;
  std::vector<std::string> bridges;  // The bridges above a PCI device, the nearest first.
};

// A port of an InfiniBand or RoCE adapter.
struct PortFiles {
  // The files of the adapter's PCIe link.
  static constexpr const char* kWidth = "../../device/current_link_width";
  static constexpr const char* kBestWidth = "../../device/max_link_width";
  static constexpr const char* kSpeed = "../../device/current_link_speed";

  SystemFolder folder;
  std::string adapter;
  std::string number;
  std::string address;      // The adapter's PCI address, if /sys shows it.
  bool is_virtual = false;  // A virtual function or a subfunction of another adapter.
};

// Whether one of the patterns of ib_fabric names that port.
bool NamesPort(const std::vector<std::string>& patterns, const std::string& adapter,
               const std::string& number);

// What the kernel says of a machine.
struct NodeFiles {
  // Whether links and services may still be coming up.
  bool HasJustBooted() const { return uptime > 0 && uptime < 300; }

  std::string boot_id;
  double time = 0;    // In seconds since 1970.
  double uptime = 0;  // In seconds, or 0 if it is not known.
  int accelerators_on_bus = 0;
  std::vector<PortFiles> ports;
  std::vector<SystemFolder> pci_devices;
  std::vector<SystemFolder> memory_controllers;
  KernelLog log;
};

// The files are read in a worker, since a dead adapter's counters can hang.
struct NodeFilesProbe {
  using Reply = NodeFiles;
  absl::StatusOr<Reply> Run(Prober& prober) const;

  std::string root;                 // Put before each path.
  std::vector<std::string> fabric;  // If not empty, only ports that match a pattern are read.
  std::set<std::string> refused;    // Paths that gave EINVAL before, and are not read again.
};

}  // namespace xla_dev::check

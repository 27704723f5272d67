#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/check/check_report.h"
#include "reports/check/limits.h"
#include "scenarios/check/replay/replay.h"
#include "scenarios/cluster/ranks.h"
#include "xla_dev/base/clock.h"

namespace xla_dev::check {

struct CheckOptions {
  bool records_repair() const { return !repaired.empty() || !accepted.empty(); }
  // Whether the devices are known only to XLA, so that only the program can test them.
  bool has_only_program() const { return replay && !replay->devices.empty(); }

  std::string platform;
  std::function<Advice()> explain_unusable_platform;
  std::vector<int> ordinals;  // Empty means all devices, or this rank's share.
  int level = 1;
  Nanos duration = 600 * kSecond;
  Nanos timeout = 60 * kSecond;
  Nanos quick_timeout = timeout;  // For reading health, and for the probes of level 1.
  std::string sysroot;            // Put before /sys, /proc and /dev/kmsg.
  std::optional<std::string> state;
  // Parts as the operator has named them. Both kinds lose their faults. An accepted part is also
  // no longer compared with its earlier figures.
  std::vector<std::string> repaired;
  std::vector<std::string> accepted;
  // A node with no GPU at all passes, and one whose driver does not see a GPU on its bus fails.
  bool for_scheduler = false;
  Nanos log_age = 0;  // How far back the kernel's log counts; 0 is since boot.
  std::optional<int> expected_devices;
  std::optional<double> memory_share;
  bool has_limits = false;
  Limits limits;
  Rank rank;
  std::optional<std::string> rendezvous;  // Set only if the network is to be checked.
  std::optional<std::string> interface;
  std::optional<ReplayOptions> replay;  // Set by --program.
  std::function<void(double share_done, const std::string& activity)> progress;
};

struct DeviceResults;

// The node's own checks take the limits of its first device, so that an entry for a model covers
// them.
const DeviceLimits& NodeLimits(const CheckOptions& options,
                               const std::vector<DeviceResults>& all_results);

// Puts the devices through a level, and fills in all of `report` but the node's description.
// Whatever is wrong with the machine is in the report; an error is one of usage.
absl::Status RunChecks(const CheckOptions& options, CheckReport& report);

}  // namespace xla_dev::check

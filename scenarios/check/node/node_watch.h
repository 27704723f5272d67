#pragma once

#include <optional>
#include <vector>

#include "scenarios/check/device_results.h"
#include "scenarios/check/node/node_files.h"
#include "scenarios/check/run_checks.h"

namespace xla_dev::check {

// Reads the kernel's files in a worker, since a dead adapter's counters can hang, and judges them.
class NodeWatch {
 public:
  explicit NodeWatch(const CheckOptions& options) : options_(options) {}

  // A counter that rises between two readings shows even without an earlier check.
  void Read();

  // The latest reading.
  NodeFiles files() const {
    return readings_.empty() ? NodeFiles{.log = {.error = "no answer came"}} : readings_.back();
  }

  // Adds to the devices' results, and to the node's in `report`. Saves the counters for next time.
  void Judge(bool has_every_gpu, std::vector<DeviceResults>& devices, CheckReport& report) const;

 private:
  const CheckOptions& options_;
  std::vector<NodeFiles> readings_;
  absl::Status failure_;
};

}  // namespace xla_dev::check

#pragma once

#include <set>
#include <string>
#include <vector>

#include "scenarios/check/device_results.h"
#include "scenarios/check/node/node_files.h"
#include "scenarios/check/record/node_record.h"
#include "scenarios/check/run_checks.h"

namespace xla_dev::check {

// Reads the kernel's files, and judges them.
class NodeWatch {
 public:
  // `earlier` is the node's record as the check begins.
  NodeWatch(const CheckOptions& options, const NodeRecord& earlier)
      : options_(options), refused_(earlier.refused_files) {}

  // A counter that rises between two readings shows even without an earlier check.
  void Read();

  // The latest reading.
  const NodeFiles& files() const { return readings_.empty() ? unread_ : readings_.back(); }
  bool has_read() const { return !readings_.empty(); }

  // Adds to the devices' results, to the node's in `report`, and to `record`. What has happened to
  // the `repaired` parts so far is over.
  void Judge(bool has_every_gpu, const std::set<std::string>& repaired, NodeRecord& record,
             std::vector<DeviceResults>& devices, CheckReport& report) const;

 private:
  const CheckOptions& options_;
  const NodeFiles unread_{.log = {.error = "no answer came"}};
  std::set<std::string> refused_;
  std::vector<NodeFiles> readings_;
  absl::Status failure_;
};

}  // namespace xla_dev::check

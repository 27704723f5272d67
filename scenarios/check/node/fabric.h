#pragma once

#include <string>
#include <vector>

#include "reports/check/limits.h"
#include "scenarios/check/findings.h"
#include "scenarios/check/node/node_files.h"
#include "scenarios/check/record/node_record.h"

// Which of a node's ports make up its fabric. Others are for storage or for management.
namespace xla_dev::check {

struct Port {
  std::string Name() const { return best.adapter + " port " + best.number; }
  bool has_link() const { return state >= 2; }
  bool is_active() const { return state >= 4; }  // ACTIVE, or for a moment ACTIVE_DEFER.

  const PortFiles* files = nullptr;  // Null if the port is gone.
  NodeRecord::Port best;             // What it has had in this boot, now included.
  bool was_active = false;
  double state = 0;
  double bits_per_second = 0;
  double link_width = 0;  // 0 if it is not known.
};

struct Fabric {
  // The fastest first, by the best that each has had.
  std::vector<Port> ports;
  bool all_read = true;
};

// Notes the active ports in `record`, and what cannot be read in `findings`.
Fabric FindFabric(const NodeFiles& files, const DeviceLimits& limits, NodeRecord& record,
                  CheckFindings& findings);

}  // namespace xla_dev::check

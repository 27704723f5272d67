#pragma once

#include <algorithm>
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
  NodeRecord::Port best;             // The best that the port has had, now included.
  bool was_active = false;
  double state = 0;
  double bits_per_second = 0;
  double link_width = 0;  // The width and the speed of the adapter's PCIe link, or 0 if unknown.
  double link_speed = 0;
};

struct Fabric {
  // Whether ports have links and none is active, which is no fault of this node.
  bool lacks_subnet_manager() const {
    return std::ranges::any_of(ports, &Port::has_link) &&
           std::ranges::none_of(ports, &Port::is_active);
  }

  // Sorted by the best rate that each port has had, the fastest first.
  std::vector<Port> ports;
  bool all_read = true;
};

// Notes the active ports in `record`, and what cannot be read in `findings`.
Fabric FindFabric(const NodeFiles& files, const DeviceLimits& limits, NodeRecord& record,
                  CheckFindings& findings);

}  // namespace xla_dev::check

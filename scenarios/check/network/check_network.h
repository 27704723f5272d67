#pragma once

#include <vector>

#include "scenarios/check/node/node_files.h"
#include "scenarios/check/run_checks.h"

namespace xla_dev::check {

// Runs all-reduces between this node's `devices` and those of the other ranks, and adds the results
// to `report`. Without a device it still tells the others. An error is one of usage.
absl::Status CheckNetwork(const CheckOptions& options, const std::vector<int>& devices,
                          const DeviceLimits& limits, const NodeFiles& files, CheckReport& report);

}  // namespace xla_dev::check

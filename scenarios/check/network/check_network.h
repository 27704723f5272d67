#pragma once

#include <string>
#include <vector>

#include "scenarios/check/device_results.h"
#include "scenarios/check/network/pairing.h"
#include "scenarios/check/node/node_files.h"
#include "scenarios/check/run_checks.h"

namespace xla_dev::check {

struct NetworkRun {
  TeamRecord record;
  std::string interface;
  std::string refusal;  // Why this rank could not take part, if it could not.
  bool was_interrupted = false;
};

// Runs all-reduces between this node's `devices` and those of the other ranks. Without a device it
// still tells the others. An error is one of usage.
absl::StatusOr<NetworkRun> RunNetworkRounds(const CheckOptions& options,
                                            const std::vector<int>& devices,
                                            const std::string& host);

// This comes after the devices' own checks, since what is expected depends on their links.
void JudgeNetworkRun(const NetworkRun& run, const CheckOptions& options,
                     const std::vector<DeviceResults>& all_results, const NodeFiles& files,
                     CheckReport& report);

}  // namespace xla_dev::check

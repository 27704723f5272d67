#pragma once

#include <optional>

#include "app/cli/device_options.h"
#include "scenarios/bench/harness/plan.h"
#include "scenarios/worker/device_list.h"

namespace xla_dev::bench {

absl::Status CheckClusterFlags(const ClusterFlags& flags, const Selection& selection);

// Meets the other ranks, if there are any. Rank 0 then gives the session to every group of
// `stages`, and runs `measure`. All ranks give its exit status.
int RunOnRanks(const ClusterFlags& flags, const std::string& platform, const ClusterSetup& setup,
               std::vector<Stage>& stages, absl::FunctionRef<int()> measure);

}  // namespace xla_dev::bench

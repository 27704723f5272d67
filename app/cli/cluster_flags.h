#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "app/cli/command.h"
#include "scenarios/cluster/ranks.h"

namespace xla_dev {

// For the commands whose ranks work together.
struct ClusterFlags {
  // Finds what is wrong with them or with the launch, before any rank waits for another.
  absl::Status Check(const Rank& rank) const;

  Flag RendezvousFlag();
  Flag InterfaceFlag();

  std::optional<std::string> rendezvous;
  std::optional<std::string> interface;
};

}  // namespace xla_dev

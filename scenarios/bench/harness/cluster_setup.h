#pragma once

#include <string>
#include <vector>

#include "xla_dev/base/clock.h"

namespace xla_dev::bench {

// Who takes part in the collectives of a run.
struct ClusterSetup {
  int process = 0;
  int processes = 1;
  std::vector<int> devices;  // This process's. A device of the host stands for several ranks.
  std::string folder;        // Of the session, where several processes meet.
  std::string interface;
  Nanos timeout = 0;
};

}  // namespace xla_dev::bench

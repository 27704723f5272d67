#pragma once

#include "scenarios/bench/harness/scenario.h"

namespace xla_dev::bench {

std::vector<Finding> ConcludeCollectives(const Measured& cases, const DeviceDescription& device);

}  // namespace xla_dev::bench

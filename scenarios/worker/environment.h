#pragma once

#include "reports/model/context.h"
#include "xla_dev/base/host_resources.h"

namespace xla_dev {

const char* Version();

// The date, the machine and the build. The rest of the context is the caller's to fill.
RunContext DescribeEnvironment(const HostResources& host);

// What reading the clock costs.
double ClockCost();

}  // namespace xla_dev

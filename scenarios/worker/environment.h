#pragma once

#include <string>
#include <vector>

#include "reports/model/context.h"
#include "xla_dev/base/host_resources.h"

namespace xla_dev {

const char* Version();

// The date, the machine and the build. The rest of the context is the caller's to fill.
RunContext DescribeEnvironment(const HostResources& host);

// What may spoil measurements that have yet to be taken.
std::vector<std::string> EnvironmentWarnings(const RunContext& context, const HostResources& host);

// What is doubtful about those that have been.
std::vector<std::string> ResultWarnings(const std::vector<CaseResult>& cases);

}  // namespace xla_dev

#pragma once

#include "scenarios/bench/harness/case_result.h"
#include "xla_dev/base/host_resources.h"

namespace xla_dev::bench {

// What may spoil measurements that have yet to be taken.
std::vector<std::string> EnvironmentWarnings(const RunContext& context, const HostResources& host);

// What is doubtful about the measurements that were taken.
std::vector<std::string> ResultWarnings(const std::vector<CaseResult>& cases);

}  // namespace xla_dev::bench

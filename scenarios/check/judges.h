#pragma once

#include <string>
#include <vector>

#include "scenarios/check/device_results.h"

// The checks that have no probe of their own. docs/checks.md gives each expected value and its
// source.
namespace xla_dev::check {

CheckResult JudgeLimits(const Limits& limits, const std::vector<DeviceResults>& all_results);
// For the list of what was not tested. The devices must have been judged.
std::vector<std::string> UnusedLimits(const Limits& limits,
                                      const std::vector<DeviceResults>& all_results,
                                      const std::vector<CheckResult>& node_checks);

void JudgeHealth(DeviceResults& results);
void JudgeMemoryErrors(DeviceResults& results);
// `is_starting` is true while the node's fabric may still be coming up after a boot.
void JudgeNvLinks(DeviceResults& results, const std::vector<DeviceResults>& all_results,
                  bool is_starting);

}  // namespace xla_dev::check

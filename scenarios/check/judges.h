#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/check/device_results.h"
#include "scenarios/check/run_checks.h"

// From what was measured to results. docs/checks.md gives each expected value and its source.
namespace xla_dev {

CheckResult JudgeDriver(const Installation& installation, const std::string& system);
CheckResult JudgeDeviceCount(int visible, int installed, const CheckOptions& options);
CheckResult JudgeLimits(const Limits& limits, const std::vector<DeviceResults>& all_results);
// For the list of what was not tested. The devices must have been judged.
std::vector<std::string> UnusedLimits(const Limits& limits,
                                      const std::vector<DeviceResults>& all_results);

// The result of a probe that gives no figure, and that of any probe which ended badly.
CheckResult JudgeProbe(const std::string& probe, const absl::Status& status);

void JudgeHealth(DeviceResults& results);
void JudgeLink(DeviceResults& results, Nanos watched);
void JudgeMemoryPattern(DeviceResults& results, double share, bool share_was_chosen);
void JudgeSpeeds(DeviceResults& results);
void JudgeNuma(DeviceResults& results, int numa_nodes);
void JudgeSiblings(std::vector<DeviceResults>& all_results);
void JudgePeers(std::vector<DeviceResults>& all_results, const std::vector<PeerCopy>& copies,
                int installed);
void JudgeBurnIn(DeviceResults& results, const std::vector<BurnInPoint>& all_points);

}  // namespace xla_dev

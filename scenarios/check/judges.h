#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/check/device_results.h"
#include "scenarios/check/run_checks.h"

// From what was measured to results. docs/checks.md gives each expected value and its source.
namespace xla_dev::check {

CheckResult JudgeDriver(const Installation& installation, const std::string& system);
CheckResult JudgeDeviceCount(int visible, int installed, const CheckOptions& options);
CheckResult JudgeLimits(const Limits& limits, const std::vector<DeviceResults>& all_results);
// For the list of what was not tested. The devices must have been judged.
std::vector<std::string> UnusedLimits(const Limits& limits,
                                      const std::vector<DeviceResults>& all_results,
                                      const std::vector<CheckResult>& node_checks);

// Nothing for a probe that ended well and is judged by its figure.
std::optional<CheckResult> JudgeProbe(Probe probe, const absl::Status& status);

void JudgeHealth(DeviceResults& results);
void JudgeMemoryErrors(DeviceResults& results);
void JudgeNvLinks(DeviceResults& results, const std::vector<DeviceResults>& all_results);
void JudgeLink(DeviceResults& results, Nanos watched);
void JudgeLinkRates(std::vector<DeviceResults>& all_results, const NodeFiles& files);
void JudgeMemoryPattern(DeviceResults& results, double share, bool share_was_chosen);
void JudgeMemoryBandwidth(DeviceResults& results);
void JudgeLaunchLatency(DeviceResults& results);
void JudgeTensorCores(DeviceResults& results);
void JudgeNuma(DeviceResults& results);
void JudgeSiblings(std::vector<DeviceResults>& all_results);
void JudgePeers(std::vector<DeviceResults>& all_results, const std::vector<PeerCopy>& copies,
                int installed);
void JudgeBurnIn(DeviceResults& results, const std::vector<BurnInPoint>& all_points);

}  // namespace xla_dev::check

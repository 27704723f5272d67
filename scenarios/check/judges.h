#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/check/device_results.h"
#include "scenarios/check/run_checks.h"

// From what was measured to results. docs/checks.md gives each expected value and its source.
namespace xla_dev {

CheckResult JudgeDriver(const Installation& installation, const std::string& system);
CheckResult JudgeDeviceCount(int visible, int installed, const InspectionOptions& options);
CheckResult JudgeLimits(const Limits& limits, const std::vector<Dossier>& dossiers);
// For the list of what was not tested. The dossiers must have their results.
std::vector<std::string> UnusedLimits(const Limits& limits, const std::vector<Dossier>& dossiers);

// The result of a probe that gives no figure, and that of any probe which ended badly.
CheckResult JudgeProbe(const std::string& probe, const absl::Status& status);

void JudgeHealth(Dossier& dossier);
void JudgeLink(Dossier& dossier, Nanos watched);
void JudgeMemoryPattern(Dossier& dossier, double share, bool share_was_chosen);
void JudgeSpeeds(Dossier& dossier);
void JudgeNuma(Dossier& dossier, int numa_nodes);
void JudgeSiblings(std::vector<Dossier>& dossiers);
void JudgePeers(std::vector<Dossier>& dossiers, const std::vector<PeerCopy>& copies, int installed);
void JudgeBurnIn(Dossier& dossier, const std::vector<BurnInPoint>& all_points);

}  // namespace xla_dev

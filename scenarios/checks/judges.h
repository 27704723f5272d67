#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/checks/dossier.h"

// From what was measured to results. docs/checks.md gives each expected value and its source.
namespace xla_dev {

CheckResult JudgeDriver(const Installation& installation, const std::string& system);
CheckResult JudgeDeviceCount(int visible, int installed, std::optional<int> expected,
                             int ranks_on_node);

// The result of a probe that gives no figure, and that of any probe which ended badly.
CheckResult JudgeProbe(const std::string& probe, const absl::Status& status);

void JudgeHealth(Dossier& dossier);
void JudgeLink(Dossier& dossier, Nanos watched);
void JudgeSpeeds(Dossier& dossier, double memory_share);
void JudgeNuma(Dossier& dossier, int numa_nodes);
void JudgeSiblings(std::vector<Dossier>& dossiers);
void JudgePeers(std::vector<Dossier>& dossiers, const std::vector<PeerCopy>& copies, int installed);
void JudgeBurnIn(Dossier& dossier, const std::vector<BurnInPoint>& all_points);

}  // namespace xla_dev

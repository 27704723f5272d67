#pragma once

#include <optional>

#include "scenarios/check/network/pairing.h"

// The trials between teams, which follow those within each. They join the teams in a ring, and each
// team to the one opposite, so that two breaks in the ring cut no sound team off.
namespace xla_dev::check {

// One team's side of its next such trial. The other team comes to the same round and attempt.
struct LinkPlan {
  int round = 0;
  int attempt = 0;
  int other_team = 0;
  LinkEnd own;
};

// Nothing once all have been run. `team` is the number of the team that has `record`.
std::optional<LinkPlan> PlanLink(const TeamRecord& record, int team, int teams);

}  // namespace xla_dev::check

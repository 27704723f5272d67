#pragma once

#include <absl/functional/function_ref.h>

#include "scenarios/check/network/pairing.h"
#include "scenarios/cluster/meeting.h"

namespace xla_dev::check {

struct TeamOptions {
  Rank rank;
  Greeting own;
  Nanos timeout = 0;      // For the others to come.
  Nanos round_limit = 0;  // For a member's result, after which it counts as silent.
};

// Runs this rank's side of `pair`, on so many of its devices. The two meet under `key`.
using RunTrial = absl::FunctionRef<Trial(Trial pair, const std::string& key, int devices)>;

// A team's sign of life, which tells those who wait for it to go on waiting.
struct TeamPulse {
  std::pair<int, int>
      stage;         // The round and attempt of its trial with another team; -1 before those.
  std::string beat;  // Never the same twice.
};

// Meets the team, and goes through its rounds and those with other teams. An error is one of usage.
absl::StatusOr<TeamRecord> RunTeamRounds(collectives::KeyValueStore& store,
                                         const TeamOptions& options, RunTrial run_trial);

}  // namespace xla_dev::check

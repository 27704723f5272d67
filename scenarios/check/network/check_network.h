#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "reports/check/check_report.h"
#include "scenarios/check/device_results.h"
#include "scenarios/check/network/pairing.h"
#include "scenarios/check/node/node_files.h"
#include "scenarios/check/run_checks.h"
#include "scenarios/cluster/meeting.h"

namespace xla_dev::check {

struct TeamOptions {
  Rank rank;
  Greeting own;
  Nanos timeout = 0;      // How long to wait for the other ranks to come.
  Nanos round_limit = 0;  // A member that gives no result in this time counts as silent.
};

// Runs this rank's side of `pair`, on that many devices. The two ranks meet under `key`.
using RunTrial = absl::FunctionRef<Trial(Trial pair, const std::string& key, int devices)>;

// A team's sign of life, which tells those who wait for it to go on waiting.
struct TeamPulse {
  // The round and the attempt of the team's trial with another team, or -1 before the first.
  std::pair<int, int> stage;
  std::string beat;  // Never the same twice.
};

// Meets the team, and goes through its rounds and those with other teams. An error is one of usage.
absl::StatusOr<TeamRecord> RunTeamRounds(collectives::KeyValueStore& store,
                                         const TeamOptions& options, RunTrial run_trial);

struct NetworkExpectation {
  double floor = 0;  // The least bus bandwidth, whatever other nodes reach. 0 if unknown.
  std::string source;
  bool may_share_host = false;  // Whether a partner on the same host counts.
};

// Adds the checks network, network_path and network_uplink of rank `self` to `report`, in that
// order, with the paths that `fleet` needs.
void JudgeNetwork(const TeamRecord& record, int self, int ranks,
                  const NetworkExpectation& expectation, CheckReport& report);

struct NetworkRun {
  TeamRecord record;
  std::string interface;
  std::string refusal;  // Why this rank could not take part, if it could not.
  bool was_interrupted = false;
};

// Runs all-reduces between this node's `devices` and those of the other ranks. A rank without
// a device still tells the others so. An error is one of usage.
absl::StatusOr<NetworkRun> RunNetworkRounds(const CheckOptions& options,
                                            const std::vector<int>& devices,
                                            const std::string& host);

// Call this after the devices' own checks, since the expected rate depends on their links.
void JudgeNetworkRun(const NetworkRun& run, const CheckOptions& options,
                     const std::vector<DeviceResults>& all_results, const NodeFiles& files,
                     CheckReport& report);

}  // namespace xla_dev::check

#pragma once

#include <optional>

#include "app/cli/device_options.h"
#include "app/cli/outputs.h"
#include "scenarios/bench/harness/plan.h"
#include "scenarios/bench/harness/supervisor.h"
#include "scenarios/worker/device_list.h"
#include "scenarios/worker/messages.h"

namespace xla_dev::bench {

struct BenchRun {
  // Measures, prints each scenario as soon as it is done, writes the report, and returns the
  // status.
  int Perform() const;

  const Arguments& command_line;
  const std::string& commit;
  const Selection& selection;
  const TimingOptions& timing;
  Sampling sampling;
  bool prints_tables;
  const Outputs& outputs;
  const Survey& survey;
  const HostResources& host;
  const std::vector<Stage>& stages;
  Nanos start;         // When the command started, by RunningTime.
  std::string remark;  // Goes with the first scenario's answer.
};

absl::Status CheckClusterFlags(const ClusterFlags& flags, const Selection& selection);

// Meets the other ranks, if there are any. Rank 0 then gives the session to every group of
// `stages`, and runs `measure`. All ranks give its exit status.
int RunOnRanks(const ClusterFlags& flags, const std::string& platform, const ClusterSetup& setup,
               std::vector<Stage>& stages, absl::FunctionRef<int()> measure);

}  // namespace xla_dev::bench

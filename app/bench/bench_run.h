#pragma once

#include "app/cli/outputs.h"
#include "scenarios/bench/harness/supervisor.h"
#include "scenarios/worker/device_list.h"
#include "scenarios/worker/messages.h"

namespace xla_dev::bench {

struct BenchRun {
  // Measures, prints each scenario as soon as it is done, writes the report, and gives the exit
  // code.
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
  Nanos start;  // Of the command, by RunningTime.
};

}  // namespace xla_dev::bench

#pragma once

// What `bench` and its workers say to each other.

#include "scenarios/bench/harness/scenario.h"
#include "scenarios/worker/messages.h"
#include "scenarios/worker/worker.h"

namespace xla_dev::bench {

inline constexpr const char* kService = "bench";

// One group of cases to measure, or a scenario's helper to run.
struct Request {
  int ordinal = 0;
  std::string scenario;
  std::vector<Params> cases;
  Calibration calibration;
  std::vector<int> cpus;  // The worker is bound to these CPUs, if there are any.
  TimingOptions timing;
  std::string helper_role;  // Empty for a group.
  XlaOptions xla;           // On the runtime, only `xla.engine` is used.
  std::vector<UserProgram> programs;
  ClusterSetup cluster;
};

// A group is answered by a reply for each repetition, and then by a reply without repetitions.
struct Reply {
  std::vector<Repetition> repetitions;  // One for each case.
  std::vector<Workload::Traits> traits;
  Calibration calibration;
  std::vector<Timeline> timelines;  // In the last reply, one for each case if they were traced.
  HelperValues helper_values;
};

absl::Status Serve(Worker& worker, const Catalog& catalog);

}  // namespace xla_dev::bench

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "scenarios/bench/harness/hand_off.h"
#include "scenarios/bench/harness/plan.h"
#include "scenarios/bench/harness/protocol.h"
#include "scenarios/worker/worker_process.h"

namespace xla_dev::bench {

// A device's present worker, if it has one.
struct DeviceWorker {
  Engine engine;
  std::unique_ptr<WorkerProcess> process;
  int hangs = 0;
};

// Gathers one group's repetitions, from one worker after another. A case that fails, crashes or
// hangs becomes an error, and the rest of the group starts again in a new worker.
class GroupSampler {
 public:
  // A timeout of 0 in `timing` gives each case a minute more than it should need.
  GroupSampler(const Plan& plan, const Group& group, const TimingOptions& timing,
               DeviceWorker& worker);

  const Plan& plan() const { return plan_; }
  const DeviceWorker& worker() const { return worker_; }
  const std::string& running_name() const { return results_[alive_.front()].name; }
  // The largest Uncertainty among the group's cases. 0 if all have failed.
  double Uncertainty() const;

  // Asks the device's worker for one more sample.
  void Begin();
  // Takes in the replies that have arrived, and gives the worker if it still owes one.
  WorkerProcess* Advance();

  // The hand-off time of each repetition that measured one.
  std::vector<double> HandOffs() const;

  // Gives the cases that failed or were measured, without the repetitions that `distance` rejects.
  std::vector<CaseResult> TakeResults(CoreDistance& distance);

 private:
  // The program that a case runs, if any.
  const UserProgram* ProgramOf(const Params& params) const;
  // The case's parameters, and then its compiler, its engine, its inputs' source and `derived`.
  Params ParamsOf(const Case& one, const Params& derived = {}) const;
  void FailCase(size_t position, const absl::Status& error);
  void Record(Reply& reply);
  void KeepTimelines(std::vector<Timeline>& timelines);
  void CompareWithBaseline();

  const Plan& plan_;
  const Group& group_;
  DeviceWorker& worker_;
  Request request_;
  std::vector<CaseResult> results_;
  std::vector<size_t> alive_;      // Indices into the group, in the worker's order.
  size_t repetitions_before_ = 0;  // Repetitions in the samples that have been completed.
  bool waiting_ = false;
};

// In how many processes each group is measured.
struct Sampling {
  // The default for these plans. `spent` is how long the survey took.
  static Sampling For(const std::vector<Stage>& stages, bool quick, Nanos spent);

  int fewest = 1;
  int usual = 1;  // With fewer, an interval may be narrow by chance.
  int most = 1;
  Nanos shortest = 0;  // Until this time is over, even groups with narrow intervals get more.
  Nanos budget = 0;    // For the whole run. After it, no group gets more than `fewest`.
};

}  // namespace xla_dev::bench

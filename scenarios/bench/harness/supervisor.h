#pragma once

#include <functional>
#include <map>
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

// What came of one plan.
struct Outcome {
  const Plan* plan;
  std::vector<CaseResult> cases;
  std::vector<Finding> findings;
};

// Has workers measure plans, in passes. Each pass has new workers, since processes differ more than
// the moments of one. Later passes leave out the groups whose intervals are already narrow.
class Supervisor {
 public:
  // Is told what share of the run is done, and the name of a case that is running.
  using Observer = std::function<void(double share_done, const std::string& running)>;

  // `timing` applies to each process.
  Supervisor(std::string platform, const TimingOptions& timing, const Sampling& sampling,
             Observer observer);

  // Gives an outcome for each plan. After a stop signal, the outcomes hold what was measured so
  // far.
  std::vector<Outcome> Run(const std::vector<Stage>& stages);

  // The errors of workers that failed while exiting.
  const std::vector<std::string>& troubles() const { return troubles_; }
  const CoreDistance& distance() const { return distance_; }

 private:
  // The same group on each device of a stage. They run together, so that the devices do the same
  // thing at the same time.
  struct Batch {
    std::vector<GroupSampler> samplers;
    Nanos cost = 0;               // The time of the batch's latest sample.
    bool started_worker = false;  // If true, `cost` includes starting a process, and any compiling.
  };

  std::vector<Batch> MakeBatches(const std::vector<Stage>& stages);
  bool WantsMore(const Batch& batch, int pass, Nanos time_left) const;
  void Sample(Batch& batch, double share_done);
  // Ends all workers but those that `except_for` needs.
  void FinishWorkers(const Batch* except_for = nullptr);

  const std::string platform_;
  const TimingOptions timing_;
  const Sampling sampling_;
  const Observer observer_;
  // By the kind of engine, the device and the Python.
  std::map<std::tuple<EngineKind, int, std::string>, DeviceWorker> workers_;
  std::vector<std::string> troubles_;
  CoreDistance distance_;
};

}  // namespace xla_dev::bench

#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "scenarios/bench/harness/group_sampler.h"

namespace xla_dev::bench {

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
  std::map<std::pair<EngineKind, int>, DeviceWorker> workers_;  // By engine and device.
  std::vector<std::string> troubles_;
  CoreDistance distance_;
};

}  // namespace xla_dev::bench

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
// the moments of one. After the first few, it leaves out the groups whose intervals are narrow.
class Supervisor {
 public:
  // Told what share of the run is done, and the name of a case that is running.
  using Observer = std::function<void(double share_done, const std::string& running)>;

  // `timing` is of one process.
  Supervisor(std::string platform, const TimingOptions& timing, const Sampling& sampling,
             Observer observer);

  // One outcome for each plan. After a stop signal, they hold what had been measured.
  std::vector<Outcome> Run(const std::vector<Stage>& stages);

  // What went wrong on any worker's way out.
  const std::vector<std::string>& troubles() const { return troubles_; }
  const CoreDistance& distance() const { return distance_; }

 private:
  // The same group on each device of a stage. They run together, so that the devices do the same
  // thing at the same time.
  struct Batch {
    std::vector<GroupSampler> samplers;
    Nanos cost = 0;               // Of its latest sample.
    bool started_worker = false;  // Then that cost has a process's start, and any compiling.
  };

  std::vector<Batch> MakeBatches(const std::vector<Stage>& stages);
  bool WantsMore(const Batch& batch, int pass, Nanos time_left) const;
  void Sample(Batch& batch, double share_done);
  // With a batch, only the workers that it does not need.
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

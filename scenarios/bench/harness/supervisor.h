#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "scenarios/bench/harness/group_sampler.h"

namespace xla_dev::bench {

// In how many processes each group is measured.
struct Sampling {
  int fewest = 1;
  int usual = 1;  // With fewer, an interval may be narrow by chance.
  int most = 1;
  Nanos budget = 0;  // Of the whole run. Past it, no group gets more than the fewest.
};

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

 private:
  // The same group on each device of a stage. They run together, so that the devices do the same
  // thing at the same time.
  struct Batch {
    std::vector<GroupSampler> samplers;
    Nanos cost = 0;  // Of its latest sample.
  };

  std::vector<Batch> MakeBatches(const std::vector<Stage>& stages);
  bool WantsMore(const Batch& batch, int pass, Nanos elapsed) const;
  void Sample(Batch& batch, double share_done);
  // With a batch, only the workers that it does not need.
  void FinishWorkers(const Batch* except_for = nullptr);

  const std::string platform_;
  const TimingOptions timing_;
  const Sampling sampling_;
  const Observer observer_;
  std::map<std::pair<std::string, int>, DeviceWorker> workers_;  // By platform and device.
  std::vector<std::string> troubles_;
};

}  // namespace xla_dev::bench

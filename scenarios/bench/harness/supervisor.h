#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "scenarios/bench/harness/plan.h"
#include "scenarios/worker/timing_options.h"
#include "scenarios/worker/worker_process.h"

namespace xla_dev::bench {

// What came of one plan.
struct Outcome {
  std::vector<CaseResult> cases;
  std::vector<Finding> findings;
};

// Has workers measure plans. A case that fails, crashes or hangs becomes an error, and the rest of
// its group starts again in a new worker.
class Supervisor {
 public:
  // Told how many cases are done, with fractions, and the name of one that is running.
  using Observer = std::function<void(double cases_done, const std::string& running)>;

  // A timeout of 0 in `timing` gives each case a minute more than it should need.
  Supervisor(std::string platform, const TimingOptions& timing, Observer observer);

  // One outcome for each plan. After a stop signal, they hold what had been measured.
  std::vector<Outcome> Run(const Stage& stage);

  // Ends the workers. Returns what went wrong on any worker's way out.
  std::vector<std::string> Finish();

 private:
  class GroupRun;

  void RunTogether(std::vector<GroupRun>& runs);
  void FinishWorker(int ordinal);

  const std::string platform_;
  const TimingOptions timing_;
  const Observer observer_;
  double cases_done_ = 0;
  std::map<int, std::unique_ptr<WorkerProcess>> workers_;  // By device.
  std::map<int, int> hangs_;                               // Likewise.
  std::vector<std::string> troubles_;
};

}  // namespace xla_dev::bench

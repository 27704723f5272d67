#pragma once

#include <string>
#include <vector>

#include "scenarios/check/device_results.h"
#include "scenarios/check/node_lock.h"
#include "scenarios/check/run_checks.h"
#include "scenarios/check/worker_pool.h"
#include "system/running_clock.h"

namespace xla_dev::check {

// Runs a level's probes, and gathers their figures in the devices' results. A device that fails a
// probe is left alone from then on, since all that it would give is suspect. Its gauges are read by
// another process, which goes on.
class ProbeRunner {
 public:
  // `report` gets the peer copies and the course of the burn-in.
  ProbeRunner(const CheckOptions& options, std::vector<DeviceResults>& all_results,
              CheckReport& report)
      : options_(options), results_(all_results), report_(report) {}

  absl::Status Run();

  Nanos elapsed() const { return RunningTime() - start_; }

  // Of the free memory, for the pattern test.
  double MemoryShare(const DeviceResults& results) const;

 private:
  void RunLevel2(const NodeLock& lock);
  void RunBurnIn(const NodeLock& lock);
  void CopyBetweenPeers();
  void ReduceOverAll();

  // Asks those of `devices` that are still sound.
  void Ask(std::vector<int> devices, const Request& request);
  void ReadGauges(int gauges);
  std::vector<int> Sound() const;
  DeviceResults& ResultsOf(int device);
  void Show(const std::string& activity) const;

  const CheckOptions& options_;
  std::vector<DeviceResults>& results_;
  CheckReport& report_;
  const Nanos start_ = RunningTime();
  WorkerPool workers_{options_.platform, options_.timeout};
  WorkerPool monitors_{options_.platform, options_.quick_timeout};
  std::vector<int> watched_;
};

}  // namespace xla_dev::check

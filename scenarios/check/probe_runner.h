#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "scenarios/check/device/burn_in.h"
#include "scenarios/check/device_results.h"
#include "scenarios/check/node_lock.h"
#include "scenarios/check/run_checks.h"
#include "scenarios/check/worker_pool.h"
#include "system/running_clock.h"

namespace xla_dev::check {

// Runs a level's probes, and judges them. A device that fails a probe is left alone from then on,
// since its further results would be suspect. Another process goes on reading its gauges.
class ProbeRunner {
 public:
  // `report` gets the peer copies and the course of the burn-in.
  ProbeRunner(const CheckOptions& options, std::vector<DeviceResults>& all_results,
              CheckReport& report)
      : options_(options), results_(all_results), report_(report) {}

  // `installed` is the number of the node's devices.
  absl::Status Run(int installed);

 private:
  void RunLevel1();
  void RunLevel2(const NodeLock& lock);
  void RunBurnIn(const NodeLock& lock);
  // Gives how long the devices were loaded.
  Nanos RunStretch(const BurnInProbe& probe, Nanos burnt, const NodeLock& lock);
  void Release();
  void CopyBetweenPeers();
  void ReduceOverAll();
  void Judge(int installed);

  // Asks those of `devices` that are still sound, and gives the replies of those that pass.
  template <typename Probe>
  std::map<int, typename Probe::Reply> Ask(std::vector<int> devices, const Probe& probe,
                                           Nanos timeout = 0);
  void ReadGauges(int gauges);
  std::vector<int> Sound() const;
  DeviceResults& ResultsOf(int device);
  // The share of a device's free memory that the pattern test takes.
  double MemoryShare(int device);
  void Show(const std::string& activity) const;

  const CheckOptions& options_;
  std::vector<DeviceResults>& results_;
  CheckReport& report_;
  const Nanos start_ = RunningTime();
  WorkerPool workers_{options_.platform, options_.timeout};
  WorkerPool monitors_{options_.platform, options_.quick_timeout};
  std::vector<int> watched_;
  std::map<int, std::vector<BurnInStretch>> stretches_;
  // Figures are judged last, against all that the gauges have shown by then.
  std::vector<std::function<void()>> judgements_;
};

}  // namespace xla_dev::check

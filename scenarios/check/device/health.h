#pragma once

#include <memory>
#include <set>
#include <thread>
#include <vector>

#include "scenarios/check/probe.h"
#include "xla_dev/base/mutex.h"
#include "xla_dev/stream_executor/health_monitor.h"

namespace xla_dev::check {

// The readings of one gauge.
struct GaugeLog {
  int64_t readings = 0;
  double first = 0;
  double last = 0;
  double most = 0;
  double sum = 0;
  std::set<double> seen;  // A sample of the different values that were read.
  // The gravest failure to read the gauge.
  absl::StatusCode code = absl::StatusCode::kOk;
  std::string error;
};

// Reads the first `gauges` now, in the order of Gauge. The reply has every gauge's log since the
// worker's first such probe.
struct GaugeProbe {
  using Reply = std::vector<GaugeLog>;
  absl::StatusOr<Reply> Run(Prober& prober) const;

  int gauges = 0;
};

// Logs a device's gauges: all of them at the start and on request, and the quick ones all along.
class HealthWatch {
 public:
  // If `monitor` is an error, every gauge's log gets that error.
  explicit HealthWatch(absl::StatusOr<std::unique_ptr<HealthMonitor>> monitor);

  // Reads the first `gauges` now, and gives the logs of all, in the order of Gauge.
  std::vector<GaugeLog> Read(int gauges);

 private:
  const absl::StatusOr<std::unique_ptr<HealthMonitor>> monitor_;
  Mutex mutex_;
  std::vector<GaugeLog> logs_ ABSL_GUARDED_BY(mutex_);
  std::jthread sampler_;
};

}  // namespace xla_dev::check

#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "scenarios/check/probes.h"
#include "xla_dev/base/mutex.h"
#include "xla_dev/stream_executor/health_monitor.h"

namespace xla_dev::check {

// Logs a device's gauges: all of them at the start and on request, and the quick ones all along.
class HealthWatch {
 public:
  // Without a monitor, every gauge has its error.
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

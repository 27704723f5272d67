#include "scenarios/check/device/health_watch.h"

#include <algorithm>

#include "xla_dev/base/status.h"

namespace xla_dev::check {
namespace {

void AddToLog(const absl::StatusOr<double>& reading, GaugeLog& log) {
  if (!reading.ok()) {
    if (log.code == absl::StatusCode::kDataLoss) return;
    log.code = reading.status().code();
    log.error = Message(reading.status());
    return;
  }
  constexpr size_t kMostSeen = 64;
  if (log.readings++ == 0) log.first = *reading;
  log.last = *reading;
  log.most = std::max(log.most, *reading);
  log.sum += *reading;
  if (log.seen.size() < kMostSeen) log.seen.insert(*reading);
}

}  // namespace

HealthWatch::HealthWatch(absl::StatusOr<std::unique_ptr<HealthMonitor>> monitor)
    : monitor_(std::move(monitor)), logs_(kGauges) {
  Read(kGauges);
  sampler_ = std::jthread([this](const std::stop_token& stop) {
    while (true) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      if (stop.stop_requested()) return;
      Read(kQuickGauges);
    }
  });
}

std::vector<GaugeLog> HealthWatch::Read(int gauges) {
  const MutexLock lock(mutex_);
  for (int i = 0; i < gauges; ++i) {
    AddToLog(monitor_.ok() ? (*monitor_)->Read(static_cast<Gauge>(i)) : monitor_.status(),
             logs_[i]);
  }
  return logs_;
}

absl::StatusOr<GaugeProbe::Reply> GaugeProbe::Run(Prober& prober) const {
  prober.RenewTimeout();  // A first request has extra time for CUDA to start, which this does not
                          // need.
  auto& watch = prober.Kept<std::optional<HealthWatch>>();
  if (!watch) watch.emplace(prober.platform().OpenMonitor(prober.ordinal));
  return watch->Read(gauges);
}

}  // namespace xla_dev::check

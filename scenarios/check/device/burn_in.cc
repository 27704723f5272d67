#include "scenarios/check/device/burn_in.h"

#include "reports/stats/statistics.h"
#include "system/running_clock.h"
#include "xla_dev/base/units.h"

namespace xla_dev {

absl::StatusOr<std::unique_ptr<BurnIn>> BurnIn::Create(StreamExecutor& executor) {
  // By the kind of device and not by its speed, so that like devices do the same work.
  const DeviceDescription& device = executor.description();
  const bool is_large = !device.runs_on_host && device.multiprocessors >= 16;
  auto burn_in = std::make_unique<BurnIn>();
  burn_in->batch_ = is_large ? 32 : 2;
  burn_in->products_.resize(device.runs_on_host ? device.multiprocessors : 1);
  for (std::unique_ptr<VerifiedMatmul>& copy : burn_in->products_) {
    ASSIGN_OR_RETURN(copy, VerifiedMatmul::Create(executor, is_large ? 4096 : 512));
  }
  using enum VerifiedCopy::Route;
  for (const VerifiedCopy::Route route : {kUpload, kDownload, kOnDevice}) {
    ASSIGN_OR_RETURN(burn_in->copies_.emplace_back(),
                     VerifiedCopy::Create(executor, route, is_large ? 32 * kMiB : kMiB));
  }
  return burn_in;
}

absl::StatusOr<double> BurnIn::RunUntil(Nanos until, Heartbeat heartbeat) {
  std::vector<double> rates;
  while (rates.empty() || RunningTime() < until) {
    const Nanos stopped = StoppedTime();
    ASSIGN_OR_RETURN(const double rate, RunBatch());
    if (StoppedTime() == stopped) rates.push_back(rate);
    heartbeat();
  }
  return Median(rates);
}

// The host lays down and checks the copies' data while the products run.
absl::StatusOr<double> BurnIn::RunBatch() {
  for (const auto& copy : products_) RETURN_IF_ERROR(copy->Enqueue(batch_));
  for (const auto& copy : copies_) {
    RETURN_IF_ERROR(copy->Prepare());
    for (int i = 0; i < batch_; ++i) RETURN_IF_ERROR(copy->Enqueue());
  }
  for (const auto& copy : copies_) RETURN_IF_ERROR(copy->Verify());
  double rate = 0;
  for (const auto& copy : products_) {
    ASSIGN_OR_RETURN(const Nanos time, copy->Verify());
    if (time <= 0) return Internal("the device's clock did not advance during a product");
    rate += 1e9 * copy->flops_per_product() * batch_ / static_cast<double>(time);
  }
  return rate;
}

}  // namespace xla_dev

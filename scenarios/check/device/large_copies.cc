#include "scenarios/check/device/large_copies.h"

#include <algorithm>

#include "reports/stats/statistics.h"
#include "system/running_clock.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {

absl::StatusOr<std::unique_ptr<VerifiedCopy>> CreateLargeCopy(StreamExecutor& executor,
                                                              VerifiedCopy::Route route,
                                                              StreamExecutor* peer) {
  const DeviceDescription& device = executor.description();
  const int64_t most =
      route == VerifiedCopy::Route::kOnDevice && !device.runs_on_host ? kGiB : 256 * kMiB;
  const int64_t bytes = std::clamp(device.free_memory / 32 / kMiB * kMiB, kMiB, most);
  XLA_DEV_ASSIGN_OR_RETURN(auto copy, VerifiedCopy::Create(executor, route, bytes, peer));
  XLA_DEV_RETURN_IF_ERROR(copy->Prepare());
  return copy;
}

absl::StatusOr<CopyRates> TimeLargeCopies(const std::vector<VerifiedCopy*>& copies, Nanos until,
                                          Heartbeat heartbeat) {
  constexpr int64_t kCopies = 4;
  constexpr size_t kFewestSamples = 7;
  // These also wake a link that had slowed down while idle.
  XLA_DEV_RETURN_IF_ERROR(TimeCopies(copies, kCopies).status());
  std::vector<std::vector<double>> rates(copies.size() + 1);
  while (rates[0].size() < kFewestSamples || RunningTime() < until) {
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Nanos> times, TimeCopies(copies, kCopies));
    if (std::ranges::min(times) <= 0)
      return Internal("the device's clock did not advance during a copy");
    double all = 0;
    for (size_t i = 0; i < copies.size(); ++i) {
      const double moved = 1e9 * static_cast<double>(kCopies * copies[i]->bytes());
      rates[i].push_back(moved / static_cast<double>(times[i]));
      all += moved;
    }
    rates.back().push_back(all / static_cast<double>(std::ranges::max(times)));
    heartbeat();
  }
  for (VerifiedCopy* copy : copies) XLA_DEV_RETURN_IF_ERROR(copy->Verify());
  CopyRates medians{.together = Median(rates.back())};
  for (size_t i = 0; i < copies.size(); ++i) medians.each.push_back(Median(rates[i]));
  return medians;
}

}  // namespace xla_dev::check

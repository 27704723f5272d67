#include "scenarios/check/device/sensor_survey.h"

#include <future>
#include <thread>

#include "scenarios/check/device/health_watch.h"
#include "system/running_clock.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

template <typename Work>
auto OnOwnThread(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future().share();
  std::thread(std::move(task)).detach();
  return result;
}

template <typename Result>
bool IsReadyBy(Nanos deadline, const std::shared_future<Result>& result) {
  while (result.wait_for(std::chrono::nanoseconds(deadline - RunningTime())) !=
         std::future_status::ready) {
    if (RunningTime() >= deadline) return false;
  }
  return true;
}

}  // namespace

Reply SurveySensors(Platform& platform, Nanos limit) {
  const Nanos deadline = RunningTime() + limit;
  std::vector<std::shared_future<absl::StatusOr<DeviceDescription>>> identities;
  std::vector<std::shared_future<std::vector<GaugeLog>>> gauges;
  for (int ordinal = 0; ordinal < platform.device_count(); ++ordinal) {
    identities.push_back(OnOwnThread([&platform, ordinal] { return platform.Identify(ordinal); }));
    gauges.push_back(OnOwnThread(
        [&platform, ordinal] { return HealthWatch(platform.OpenMonitor(ordinal)).Read(kGauges); }));
  }

  Reply reply{.found = {.platform = platform.name(), .visible = platform.device_count()},
              .installation = platform.DescribeInstallation()};
  const GaugeLog hung{.code = absl::StatusCode::kDataLoss,
                      .error = fmt::format("the device hung: NVML gave no answer in {}",
                                           FormatDuration(static_cast<double>(limit)))};
  for (int ordinal = 0; ordinal < platform.device_count(); ++ordinal) {
    const DeviceDescription unknown{.ordinal = ordinal, .name = "unknown", .driver = "unknown"};
    reply.found.devices.push_back(IsReadyBy(deadline, identities[ordinal])
                                      ? identities[ordinal].get().value_or(unknown)
                                      : unknown);
    reply.gauges_by_device.push_back(
        IsReadyBy(deadline, gauges[ordinal]) ? gauges[ordinal].get() : std::vector(kGauges, hung));
  }
  return reply;
}

}  // namespace xla_dev::check

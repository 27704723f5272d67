#include <algorithm>
#include <thread>

#include <re2/re2.h>

#include "scenarios/bench/harness/case_result.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/units.h"
#include "xla_dev/stream_executor/health_monitor.h"

namespace xla_dev::bench {
namespace {

// The load average would not do: it still counts a build that ended a minute ago.
double OtherRunningThreads() {
  std::vector<double> counts(9);
  for (double& count : counts) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    int running = 1;
    RE2::PartialMatch(ReadSystemFile("/proc/loadavg"), R"((\d+)/)", &running);  // "running/all".
    count = running - 1;
  }
  return Median(counts);
}

std::vector<std::string> ClockWarnings(const std::vector<CaseResult>& cases) {
  std::map<int, std::pair<int, size_t>>
      throttled;  // By device: the reasons, and in how many cases.
  size_t unsteady = 0;
  for (const CaseResult& one : cases) {
    int reasons = 0;
    for (const double note : one.Notes(kThrottleNote)) reasons |= static_cast<int>(note);
    if (reasons != 0)
      throttled[one.device] = {throttled[one.device].first | reasons,
                               throttled[one.device].second + 1};
    const std::vector<double> clocks = one.Notes(kCoreClockNote);
    if (!clocks.empty() && std::ranges::min(clocks) < (1 - kNoisy) * std::ranges::max(clocks))
      ++unsteady;
  }
  std::vector<std::string> warnings;
  for (const auto& [device, found] : throttled) {
    warnings.push_back(
        fmt::format("Device {} was throttled by {} during {}, so its figures may be low. "
                    "xla-dev check looks for the cause.",
                    device, DescribeThrottling(found.first), FormatCount(found.second, "case")));
  }
  if (unsteady > 0) {
    warnings.push_back(
        fmt::format("The device's clock changed by over {:g}% during {}; see {} in the report.",
                    100 * kNoisy, FormatCount(unsteady, "case"), kCoreClockNote));
  }
  return warnings;
}

}  // namespace

std::vector<std::string> EnvironmentWarnings(const RunContext& context, const HostResources& host) {
  std::vector<std::string> warnings;
  if (!context.optimised) {
    warnings.emplace_back(
        "This is a debug build, so its figures overstate the runtime's cost. Measure with a "
        "Release build.");
  }
  if (context.cpu_scaling_enabled) {
    warnings.emplace_back(
        "CPU frequency scaling is on, so short operations will vary. For steady figures, choose "
        "the performance governor.");
  }
  if (const double others = OtherRunningThreads(); others >= 0.5 * context.num_cpus) {
    warnings.push_back(
        fmt::format("Other work is keeping {:g} thread{} busy on {}. Stop it, or expect noise.",
                    others, others == 1 ? "" : "s", FormatCount(context.num_cpus, "CPU")));
  }
  if (host.cpu_quota && *host.cpu_quota < host.allowed_cpus) {
    warnings.push_back(fmt::format(
        "A quota of {:g} cores on {} CPUs may pause the process, which shows in p99 and max. "
        "Limit it by a CPU set instead.",
        *host.cpu_quota, host.allowed_cpus));
  }
  return warnings;
}

std::vector<std::string> ResultWarnings(const std::vector<CaseResult>& cases) {
  const auto noisy =
      std::ranges::count_if(cases, [](const CaseResult& one) { return one.Noise() > kNoisy; });
  std::vector<std::string> warnings = ClockWarnings(cases);
  if (noisy == 0) return warnings;
  warnings.push_back(fmt::format(
      "Noise exceeds {:g}% in {} of {} cases, marked ! in the tables. Stop other work; more "
      "--repetitions narrow the intervals.",
      100 * kNoisy, noisy, cases.size()));
  return warnings;
}

}  // namespace xla_dev::bench

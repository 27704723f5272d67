#include <algorithm>
#include <thread>

#include <re2/re2.h>

#include "scenarios/bench/harness/case_result.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/units.h"
#include "xla_dev/stream_executor/health_monitor.h"

namespace xla_dev::bench {
namespace {

// Counts the threads that run now. The load average would not do: it still counts a build that
// ended a minute ago.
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
  constexpr double kClockDrift = 0.05;
  // By device: the reasons, and in how many cases.
  std::map<int, std::pair<int, size_t>> throttled;
  size_t unsteady = 0;
  for (const CaseResult& one : cases) {
    int reasons = 0;
    for (const double note : one.Notes(kThrottleNote)) reasons |= static_cast<int>(note);
    if (reasons != 0)
      throttled[one.device] = {throttled[one.device].first | reasons,
                               throttled[one.device].second + 1};
    const std::vector<double> clocks = one.Notes(kCoreClockNote);
    if (!clocks.empty() && std::ranges::min(clocks) < (1 - kClockDrift) * std::ranges::max(clocks))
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
                    100 * kClockDrift, FormatCount(unsteady, "case"), kCoreClockNote));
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
  const auto unsure = std::ranges::count_if(
      cases, [](const CaseResult& one) { return one.Uncertainty() > kWideInterval; });
  std::vector<std::string> warnings = ClockWarnings(cases);
  if (2 * unsure > std::ssize(cases)) {
    warnings.push_back(fmt::format(
        "Most intervals are wider than ±{:g}%. Stop other work, or raise --repetitions.",
        100 * kWideInterval));
  }
  return warnings;
}

void AddConditions(const DeviceDescription& device, const std::vector<CaseResult>& cases,
                   Facts& facts) {
  if (device.runs_on_host) return;
  facts.emplace_back("overlap_limits",
                     device.overlap_limits.empty() ? "none" : device.overlap_limits);
  facts.emplace_back("sharing", device.shared_through_mps    ? "through MPS"
                                : device.other_processes > 0 ? "with other processes"
                                                             : "none");
  std::optional<int> reasons;
  double generation = 0;
  double width = 0;
  for (const CaseResult& one : cases) {
    if (one.device != device.ordinal) continue;
    for (const double note : one.Notes(kThrottleNote))
      reasons = reasons.value_or(0) | static_cast<int>(note);
    // An idle link slows down, so the best reading is the one under load.
    if (one.bytes_per_operation == 0) continue;
    generation = std::max(generation, one.TypicalNote(kLinkGenerationNote));
    width = std::max(width, one.TypicalNote(kLinkWidthNote));
  }
  if (reasons)
    facts.emplace_back("throttling", *reasons == 0 ? "none" : DescribeThrottling(*reasons));
  if (width > 0)
    facts.emplace_back("link_under_load", fmt::format("PCIe Gen{:.0f} x{:.0f}", generation, width));
}

}  // namespace xla_dev::bench

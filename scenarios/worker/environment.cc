#include "scenarios/worker/environment.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <filesystem>
#include <thread>

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "scenarios/bench/harness/group_runner.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

#if defined(NDEBUG) && defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
constexpr bool kOptimised = true;
#else
constexpr bool kOptimised = false;
#endif

std::string Date() {
  const std::time_t now = std::time(nullptr);
  std::tm utc{};
  gmtime_r(&now, &utc);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S+00:00", &utc);
  return text.data();
}

// The load average would not do: it still counts a build that ended a minute ago.
double OtherRunningThreads() {
  std::vector<double> counts(9);
  for (double& count : counts) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    const std::vector<std::string> fields = Split(ReadSystemFile("/proc/loadavg"), ' ');
    if (fields.size() > 3) count = std::strtod(fields[3].c_str(), nullptr) - 1;  // "running/all".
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

const char* Version() { return XLA_DEV_VERSION; }

RunContext DescribeEnvironment(const HostResources& host) {
  // Google Benchmark's own readings, so that its keys mean what they mean in its reports.
  const benchmark::CPUInfo& cpu = benchmark::CPUInfo::Get();
  std::error_code ignored;
  RunContext context{
      .date = Date(),
      .host_name = benchmark::SystemInfo::Get().name,
      .executable = std::filesystem::read_symlink("/proc/self/exe", ignored),
      .num_cpus = cpu.num_cpus,
      .mhz_per_cpu = cpu.cycles_per_second / 1e6,
      .cpu_scaling_enabled = cpu.scaling == benchmark::CPUInfo::ENABLED,
      .load_avg = cpu.load_avg,
      .version = Version(),
      .build_type = XLA_DEV_BUILD_TYPE,
      .optimised = kOptimised,
      .host = {{"cpu", host.cpu_model},
               {"cores", int64_t{host.cores()}},
               {"allowed_cpus", int64_t{host.allowed_cpus}},
               {"total_memory", host.total_memory},
               {"available_memory", host.available_memory},
               {"clock_cost_ns", std::round(ClockCost())}},
  };
  if (host.cpu_quota) context.host.emplace_back("cpu_quota", *host.cpu_quota);
  for (const benchmark::CPUInfo::CacheInfo& cache : cpu.caches) {
    context.caches.push_back({cache.type, cache.level, cache.size, cache.num_sharing});
  }
  return context;
}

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

}  // namespace xla_dev

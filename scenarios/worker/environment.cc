#include "scenarios/worker/environment.h"

#include <cmath>
#include <cstdlib>
#include <filesystem>

#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "reports/stats/statistics.h"
#include "system/command_line.h"
#include "xla_dev/base/clock.h"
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

// A line for each case: "name=amount".
constexpr const char* kWorkVariable = "XLA_DEV_WORK";

}  // namespace

const char* Version() { return XLA_DEV_VERSION; }

RunContext DescribeRun(const std::string& kind, const std::vector<std::string>& command,
                       const HostResources& host) {
  // Google Benchmark's own readings, so that its keys mean what they mean in its reports.
  const benchmark::CPUInfo& cpu = benchmark::CPUInfo::Get();
  std::error_code ignored;
  RunContext context{
      .kind = kind,
      .date = absl::FormatTime("%Y-%m-%dT%H:%M:%S%Ez", absl::Now(), absl::UTCTimeZone()),
      .host_name = benchmark::SystemInfo::Get().name,
      .executable = std::filesystem::read_symlink("/proc/self/exe", ignored),
      .num_cpus = cpu.num_cpus,
      .mhz_per_cpu = cpu.cycles_per_second / 1e6,
      .cpu_scaling_enabled = cpu.scaling == benchmark::CPUInfo::ENABLED,
      .load_avg = cpu.load_avg,
      .version = Version(),
      .build_type = XLA_DEV_BUILD_TYPE,
      .optimised = kOptimised,
      .command = command,
      .host = {{"cpu", host.cpu_model},
               {"cores", int64_t{host.cores()}},
               {"allowed_cpus", int64_t{host.allowed_cpus}},
               {"total_memory", host.total_memory},
               {"available_memory", host.available_memory},
               {"clock_cost_ns", std::round(ClockCost())}},
      .complete = true,
  };
  if (host.cpu_quota) context.host.emplace_back("cpu_quota", *host.cpu_quota);
  for (const benchmark::CPUInfo::CacheInfo& cache : cpu.caches) {
    context.caches.push_back({cache.type, cache.level, cache.size, cache.num_sharing});
  }
  return context;
}

double ClockCost() {
  constexpr int kReadings = 64;
  std::vector<double> costs(15);
  for (double& cost : costs) {
    const Nanos start = Now();
    Nanos end = start;
    for (int i = 0; i < kReadings; ++i) end = Now();
    cost = static_cast<double>(end - start) / kReadings;
  }
  return Median(costs);
}

int64_t HostCacheBytes() {
  int64_t largest = 8 * kMiB;  // Some virtual machines tell of none.
  for (const auto& cache : benchmark::CPUInfo::Get().caches)
    largest = std::max<int64_t>(largest, cache.size);
  return largest;
}

void AnnounceGate() { setenv(kGateVariable, "1", /*overwrite=*/1); }

bool RunsUnderGate() { return !VariableOrEmpty(kGateVariable).empty(); }

void ShareWork(const std::map<std::string, int64_t>& amounts) {
  std::string text;
  for (const auto& [name, amount] : amounts) text += fmt::format("{}={}\n", name, amount);
  if (text.empty()) {
    unsetenv(kWorkVariable);
  } else {
    setenv(kWorkVariable, text.c_str(), /*overwrite=*/1);
  }
}

std::optional<int64_t> FindSharedWork(const std::string& case_name) {
  for (const std::string& line : Split(VariableOrEmpty(kWorkVariable), '\n')) {
    if (!line.starts_with(case_name + "=") && !line.starts_with(case_name + "/device:")) continue;
    if (const auto amount = ParseCount(line.substr(line.rfind('=') + 1)); amount.ok())
      return *amount;
  }
  return std::nullopt;
}

}  // namespace xla_dev

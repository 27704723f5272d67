#include "xla_dev/base/host_resources.h"

#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include <absl/strings/numbers.h>

#include "xla_dev/base/affinity.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

// Nothing for "max", -1 and files that are not there.
std::optional<int64_t> ParseLimit(const std::string& text) {
  int64_t value = 0;
  if (!absl::SimpleAtoi(text, &value) || value <= 0) return std::nullopt;
  return value;
}

// The rest of the first line that starts with `key`, without the separator.
std::string Field(const std::string& table, std::string_view key) {
  for (const std::string& line : Split(table, '\n')) {
    if (!line.starts_with(key)) continue;
    const size_t start = line.find_first_not_of(" \t:", key.size());
    if (start != std::string::npos) return line.substr(start);
  }
  return "";
}

int64_t NumericField(const std::string& table, std::string_view key) {
  return std::llround(ToNumber(Split(Field(table, key), ' ')[0]));
}

// The folders of this process's cgroup and of its ancestors, since a limit on any of them binds.
std::vector<std::string> CgroupFolders(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  for (const std::string& line : Split(ReadSystemFile(root + "/proc/self/cgroup"), '\n')) {
    const std::vector<std::string> parts = Split(line, ':');
    if (parts.size() < 3) continue;
    const bool unified = parts[1].empty();
    if (!unified && std::ranges::count(Split(parts[1], ','), controller) == 0) continue;
    std::string folder = root + "/sys/fs/cgroup/" + (unified ? "" : controller);
    for (const std::string& step : Split(Join(std::span(parts).subspan(2), ":"), '/')) {
      folder += step + "/";
      folders.push_back(folder);
    }
  }
  return folders;
}

std::optional<double> CpuQuota(const std::string& folder) {
  std::vector<std::string> limit = Split(ReadSystemFile(folder + "cpu.max"), ' ');
  if (limit.size() != 2) {
    limit = {ReadSystemFile(folder + "cpu.cfs_quota_us"),
             ReadSystemFile(folder + "cpu.cfs_period_us")};
  }
  const std::optional<int64_t> quota = ParseLimit(limit[0]);
  const std::optional<int64_t> period = ParseLimit(limit[1]);
  if (!quota || !period) return std::nullopt;
  return static_cast<double>(*quota) / static_cast<double>(*period);
}

void ApplyMemoryLimit(const std::string& folder, HostResources& resources) {
  const auto read = [&](const char* v2, const char* v1) {
    return ParseLimit(ReadSystemFile(folder + v2) + ReadSystemFile(folder + v1));
  };
  const std::optional<int64_t> limit = read("memory.max", "memory.limit_in_bytes");
  if (!limit) return;
  // The page cache counts as used, but gives way on demand.
  const std::string stat = ReadSystemFile(folder + "memory.stat");
  const int64_t cache = std::max(
      NumericField(stat, "inactive_file ") + NumericField(stat, "active_file "),
      NumericField(stat, "total_inactive_file ") + NumericField(stat, "total_active_file "));
  const int64_t used = read("memory.current", "memory.usage_in_bytes").value_or(0) - cache;
  resources.total_memory = std::min(resources.total_memory, *limit);
  resources.available_memory =
      std::min(resources.available_memory, *limit - std::clamp<int64_t>(used, 0, *limit));
}

// `ulimit -v` and `ulimit -d` count what is mapped, so threads' stacks and malloc's arenas use them
// up too.
void ApplyProcessLimits(HostResources& resources) {
  const std::string status = ReadSystemFile("/proc/self/status");
  for (const auto& [resource, field] : {std::pair{RLIMIT_AS, "VmSize"}, {RLIMIT_DATA, "VmData"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX) continue;
    const int64_t left = std::max<int64_t>(
        static_cast<int64_t>(limit.rlim_cur) - NumericField(status, field) * kKiB, 0);
    resources.available_memory =
        std::min(resources.available_memory, left - std::min(left / 2, kGiB));
  }
}

}  // namespace

int HostResources::cores() const {
  return std::min(allowed_cpus, static_cast<int>(std::ceil(cpu_quota.value_or(allowed_cpus))));
}

void SaveAddressSpaceIfShort() {
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < 4 * kGiB)
    mallopt(M_ARENA_MAX, 1);
}

HostResources ReadHostResources(const std::string& root) {
  const std::string meminfo = ReadSystemFile(root + "/proc/meminfo");
  HostResources resources{
      .cpu_model = Field(ReadSystemFile(root + "/proc/cpuinfo"), "model name"),
      .allowed_cpus = std::max(1, static_cast<int>(AllowedCpus().size())),
      .total_memory = NumericField(meminfo, "MemTotal") * kKiB,
      .available_memory = NumericField(meminfo, "MemAvailable") * kKiB,
  };
  if (resources.cpu_model.empty()) resources.cpu_model = "unnamed CPU";
  for (const std::string& folder : CgroupFolders(root, "cpu")) {
    if (const std::optional<double> quota = CpuQuota(folder)) {
      resources.cpu_quota = std::min(*quota, resources.cpu_quota.value_or(*quota));
    }
  }
  for (const std::string& folder : CgroupFolders(root, "memory")) {
    ApplyMemoryLimit(folder, resources);
  }
  ApplyProcessLimits(resources);
  return resources;
}

}  // namespace xla_dev

#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace xla_dev {

// What this process may really use, which in a container is less than the machine has.
struct HostResources {
  std::string cpu_model;
  int allowed_cpus = 1;             // By the affinity mask.
  std::optional<double> cpu_quota;  // In cores: the tightest cgroup limit, if there is one.
  int64_t total_memory = 0;
  int64_t available_memory = 0;

  // The smaller of the affinity mask and the quota, rounded up.
  int cores() const;
};

// Understands cgroup v1 and v2. `root` is put before /proc and /sys.
HostResources ReadHostResources(const std::string& root = "");

// Under a small `ulimit -v`, the 64 MiB that malloc maps for each thread would leave no room. Call
// it before any thread starts.
void SaveAddressSpaceIfShort();

}  // namespace xla_dev

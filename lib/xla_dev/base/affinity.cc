#include "xla_dev/base/affinity.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <string>

#include <absl/strings/numbers.h>

#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

constexpr int kMostCpus = 8192;  // Linux's own limit; one cpu_set_t holds 1024.
using CpuMask = std::array<cpu_set_t, kMostCpus / CPU_SETSIZE>;

bool RunOn(const std::vector<int>& cpus) {
  CpuMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  return sched_setaffinity(0, sizeof mask, mask.data()) == 0;
}

}  // namespace

std::vector<int> AllowedCpus() {
  CpuMask mask{};
  std::vector<int> cpus;
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return cpus;
  for (int cpu = 0; cpu < kMostCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<int> ParseCpuList(std::string_view text) {
  std::vector<int> cpus;
  for (const std::string& range : Split(text, ',')) {
    const std::vector<std::string> ends = Split(range, '-');
    int first = 0;
    int last = 0;
    if (ends.empty() || ends.size() > 2 || !absl::SimpleAtoi(ends.front(), &first) ||
        !absl::SimpleAtoi(ends.back(), &last) || last >= kMostCpus) {
      return {};
    }
    for (int cpu = first; cpu <= last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

ScopedAffinity::ScopedAffinity(const std::vector<int>& cpus) : before_(AllowedCpus()) {
  std::vector<int> allowed = cpus;
  std::erase_if(allowed, [&](int cpu) { return !std::ranges::binary_search(before_, cpu); });
  applied_ = !allowed.empty() && RunOn(allowed);
}

ScopedAffinity::~ScopedAffinity() {
  if (applied_) RunOn(before_);
}

}  // namespace xla_dev

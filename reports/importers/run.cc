#include "reports/importers/run.h"

#include <algorithm>

#include <fmt/format.h>

#include "xla_dev/base/text.h"

namespace xla_dev {

const Figure* Sample::Find(std::string_view name) const {
  const auto found = std::ranges::find(figures, name, &Figure::name);
  return found == figures.end() ? nullptr : &*found;
}

std::string BenchmarkId::Label() const {
  return occurrence == 1 ? name : fmt::format("{} #{}", name, occurrence);
}

Machine SoftwareOf(Machine machine) {
  for (const char* fact : {kDeviceFact, kCpuFact, kCachesFact, kCoresFact, kNearCpusFact,
                           kClockFact, kThrottlingFact, kSharingFact, kLoadedLinkFact})
    machine.erase(fact);
  return machine;
}

std::string DescribeHardware(const Machine& machine) {
  std::vector<std::string> parts;
  const auto add = [&](const char* fact, std::string_view before, std::string_view after) {
    if (const auto found = machine.find(fact); found != machine.end())
      parts.push_back(fmt::format("{}{}{}", before, found->second, after));
  };
  if (!machine.contains(kPlatformFact) || machine.at(kPlatformFact) != "host")
    add(kDeviceFact, "", "");
  add(kCpuFact, "", "");
  // Google Benchmark does not name the CPU, but its caches tell one model from another.
  add(kCachesFact, "caches of ", " B");
  add(kCoresFact, "", " cores");
  return Join(parts, ", ");
}

}  // namespace xla_dev

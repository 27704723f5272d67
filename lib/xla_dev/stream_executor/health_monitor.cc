#include "xla_dev/stream_executor/health_monitor.h"

#include <vector>

#include "xla_dev/base/text.h"

namespace xla_dev {

std::string DescribeThrottling(int reasons) {
  std::vector<std::string> parts;
  if ((reasons & kThermalSlowdown) != 0) parts.emplace_back("thermal slowdown");
  if ((reasons & kPowerBrake) != 0) parts.emplace_back("the power brake");
  if ((reasons & kHardwareSlowdown) != 0) parts.emplace_back("hardware slowdown");
  if ((reasons & kPowerCap) != 0) parts.emplace_back("the power cap");
  return Join(parts, " and ");
}

}  // namespace xla_dev

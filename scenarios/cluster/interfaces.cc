#include "scenarios/cluster/interfaces.h"

#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include <re2/re2.h>

#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

absl::StatusOr<std::string> ChooseInterface(const std::optional<std::string>& asked) {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0)
    return Unavailable("cannot list the network interfaces: {}", ErrnoText(errno));
  std::vector<std::string> names;
  for (const ifaddrs* one = list; one != nullptr; one = one->ifa_next) {
    const int family = one->ifa_addr != nullptr ? one->ifa_addr->sa_family : AF_UNSPEC;
    if ((family == AF_INET || family == AF_INET6) && (one->ifa_flags & IFF_UP) != 0 &&
        std::ranges::count(names, one->ifa_name) == 0)
      names.emplace_back(one->ifa_name);
  }
  freeifaddrs(list);
  std::ranges::stable_partition(names, [](const std::string& name) { return name != "lo"; });

  std::string wanted = asked.value_or("");
  if (!asked)
    RE2::PartialMatch(ReadSystemFile("/proc/net/route"), R"((?m)^(\S+)\s+00000000\s)", &wanted);
  if (std::ranges::count(names, wanted) > 0) return wanted;
  if (!asked && !names.empty()) return names.front();
  if (names.empty()) return InvalidArgument("no network interface is up and has an address");
  return InvalidArgument("--interface: {}. Only those that are up and have an address count",
                         DescribeUnknown("interface", wanted, names));
}

double LineRateOf(const std::string& interface, const std::string& root) {
  const std::string folder = root + "/sys/class/net/" + interface;
  std::error_code ignored;
  const bool is_virtual =
      std::filesystem::canonical(folder, ignored).string().find("/devices/virtual/") !=
      std::string::npos;
  if (is_virtual && !std::filesystem::exists(folder + "/bonding", ignored)) return 0;
  return 1e6 * std::max(0.0, ToNumber(ReadSystemFile(folder + "/speed")));
}

}  // namespace xla_dev

#include "scenarios/check/node/fabric.h"

#include <algorithm>

#include "scenarios/check/node/node_judge.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {
namespace {

bool IsSamePort(const NodeRecord::Port& known, const PortFiles& files) {
  const bool by_address = !known.address.empty() && !files.address.empty();
  return known.number == files.number &&
         (by_address ? known.address == files.address : known.adapter == files.adapter);
}

std::optional<Port> ParsePort(const PortFiles& files, CheckFindings& findings) {
  static const RE2 kState(R"(^([0-5]): \w+$)", RE2::Latin1);
  static const RE2 kRate(R"(^(\d+(?:\.\d+)?) Gb/sec\b)", RE2::Latin1);
  const SystemFolder& folder = files.folder;
  if (IsUnlisted(folder, findings)) return std::nullopt;
  const std::optional<double> state = NumberInRequiredFile(folder, "state", findings, kState);
  if (!state) return std::nullopt;
  Port port{.files = &files, .state = *state};
  const std::optional<double> gigabits =
      port.is_active() ? NumberInRequiredFile(folder, "rate", findings, kRate) : 0;
  if (!gigabits) return std::nullopt;
  port.bits_per_second = 1e9 * *gigabits;
  // A virtual function's link is 0 or 255 lanes wide.
  if (const double width = ToNumber(folder.Text(PortFiles::kWidth)); width >= 1 && width <= 32)
    port.link_width = width;
  if (const double speed = ToNumber(Split(folder.Text(PortFiles::kSpeed), ' ').front()); speed > 0)
    port.link_speed = speed;
  port.best = {files.adapter,        files.number,
               files.address,        folder.Text("link_layer") == "Ethernet",
               port.bits_per_second, port.link_width,
               port.link_speed};
  return port;
}

void MergeWithRecord(Port& port, NodeRecord& record) {
  const auto known = std::ranges::find_if(
      record.ports, [&](const NodeRecord::Port& one) { return IsSamePort(one, *port.files); });
  port.was_active = known != record.ports.end();
  if (!port.was_active) {
    if (port.is_active()) record.ports.push_back(port.best);
    return;
  }
  port.best.bits_per_second = std::max(port.best.bits_per_second, known->bits_per_second);
  port.best.link_width = std::max(port.best.link_width, known->link_width);
  port.best.link_speed = std::max(port.best.link_speed, known->link_speed);
  port.best.is_degraded = port.bits_per_second < port.best.bits_per_second || !port.is_active() ||
                          port.link_width < port.best.link_width ||
                          port.link_speed < port.best.link_speed;
  *known = port.best;
}

// A bond takes the name and the place of its adapter's first function, and hides the others.
bool IsInBond(const NodeRecord::Port& known, const PortFiles& files) {
  const auto slot = [](const std::string& address) {
    return address.substr(0, address.rfind('.'));
  };
  return files.adapter.find("bond") != std::string::npos && !known.address.empty() &&
         slot(known.address) == slot(files.address);
}

double TotalRate(const std::vector<Port>& ports, bool is_ethernet) {
  double total = 0;
  for (const Port& port : ports)
    total += port.best.is_ethernet == is_ethernet ? port.best.bits_per_second : 0;
  return total;
}

// InfiniBand is the fabric wherever it is in use or expected, even if it is down. But a node on
// RoCE may have a few InfiniBand ports too, for storage or as slow links to its NVSwitches.
bool IsOnInfiniBand(const std::vector<Port>& ports, std::optional<double> wanted) {
  const auto is_infiniband = [](const Port& port) { return !port.best.is_ethernet; };
  const auto count = static_cast<double>(std::ranges::count_if(ports, is_infiniband));
  const double total = TotalRate(ports, /*is_ethernet=*/false);
  const bool has_link = std::ranges::any_of(ports, [&](const Port& port) {
    return is_infiniband(port) && (port.has_link() || port.was_active);
  });
  return std::ranges::all_of(ports, is_infiniband) || (wanted && count >= *wanted) ||
         (has_link && (total == 0 || 2 * total >= TotalRate(ports, /*is_ethernet=*/true)));
}

void KeepLikelyFabric(std::vector<Port>& ports, const DeviceLimits& limits) {
  const std::optional<double> wanted = limits.Find(Check::kIbPorts);
  const bool is_ethernet = !IsOnInfiniBand(ports, wanted);
  std::erase_if(ports, [&](const Port& port) { return port.best.is_ethernet != is_ethernet; });
  if (ports.empty()) return;
  // A node may have further ports that are slower by design.
  double slowest = 0;
  bool keeps_down = false;
  if (wanted && *wanted <= static_cast<double>(ports.size())) {
    const size_t last = std::max<size_t>(static_cast<size_t>(*wanted), 1) - 1;
    // While a port is down, a slower one may be standing in for it.
    const bool has_down = ports.back().best.bits_per_second == 0;
    slowest = ports[has_down ? 0 : last].best.bits_per_second;
    keeps_down = ports[last].best.bits_per_second < slowest;
  } else if (!wanted && is_ethernet && !limits.Find(Check::kIbRate)) {
    slowest = ports.front().best.bits_per_second / 4;
  }
  std::erase_if(ports, [&](const Port& port) {
    return port.best.bits_per_second < slowest &&
           (port.best.bits_per_second > 0 || !(port.was_active || keeps_down));
  });
}

}  // namespace

Fabric FindFabric(const NodeFiles& files, const DeviceLimits& limits, NodeRecord& record,
                  CheckFindings& findings) {
  const bool is_named = !limits.fabric.empty();
  const auto is_left_out = [&](const std::string& adapter, const std::string& number) {
    return is_named && !adapter.empty() && !NamesPort(limits.fabric, adapter, number);
  };
  Fabric fabric;
  bool is_listed = true;
  for (const PortFiles& one : files.ports) {
    // Virtual functions come and go with the containers that use them.
    if (is_left_out(one.adapter, one.number) || (one.is_virtual && !is_named)) continue;
    std::optional<Port> port = ParsePort(one, findings);
    fabric.all_read = fabric.all_read && port;
    is_listed = is_listed && !one.adapter.empty();
    if (!port) continue;
    MergeWithRecord(*port, record);
    fabric.ports.push_back(*std::move(port));
  }
  for (NodeRecord::Port& known : record.ports) {
    const auto is_there = [&](const PortFiles& one) {
      return IsSamePort(known, one) || IsInBond(known, one);
    };
    if (!is_listed || is_left_out(known.adapter, known.number) ||
        std::ranges::any_of(files.ports, is_there))
      continue;
    known.is_degraded = true;
    fabric.ports.push_back({.best = known, .was_active = true});
  }
  std::ranges::stable_sort(fabric.ports, std::greater(),
                           [](const Port& port) { return port.best.bits_per_second; });
  if (!is_named) KeepLikelyFabric(fabric.ports, limits);
  return fabric;
}

}  // namespace xla_dev::check

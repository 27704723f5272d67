#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "scenarios/check/node/fabric.h"
#include "scenarios/check/node/node_files.h"
#include "scenarios/check/node/node_judge.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

constexpr const char* kCheckTheCable =
    "reseat or change the cable, and check the port at the switch";

std::string BitRate(double bits) { return FormatQuantity(Quantity::kBitRate, bits); }

// What to add to the next step, for a port that is worse than it has been.
std::string IfByDesign(const Port& port) {
  return "; if it is by design, run xla-dev check --accept " + port.best.adapter;
}

CheckResult WithFigure(CheckResult result, double value, const DeviceLimits& limits) {
  result.value = value;
  result.expected = limits.Find(result.id);
  if (result.expected) result.source = kLimitsSource;
  return result;
}

// "mlx5_3 port 1 is DOWN (Polling)".
std::string DescribeState(const Port& port) {
  if (port.files == nullptr) return port.Name() + " is gone";
  const auto word = [&](const char* file) {
    return Printable(Trim(Split(port.files->folder.Text(file), ':').back()));
  };
  return fmt::format("{} is {}{}", port.Name(), word("state"),
                     word("phys_state").empty() ? "" : " (" + word("phys_state") + ")");
}

Advice AdviseOnState(const Port& port) {
  Advice advice =
      port.files == nullptr ? Advice{"the adapter has left the bus, or its driver was unloaded",
                                     "compare ibstat with lspci, and look in dmesg"}
      : port.has_link()     ? Advice{"the link is up, but no subnet manager has configured it",
                                 "check that the subnet manager runs"}
                        : Advice{"a loose or faulty cable, adapter or switch port", kCheckTheCable};
  advice.next_step +=
      port.was_active
          ? IfByDesign(port)
          : "; if it is not of the fabric, name those that are with ib_fabric in --limits";
  return advice;
}

CheckResult JudgePortStates(const Fabric& fabric, const DeviceLimits& limits,
                            CheckFindings findings) {
  const std::optional<double> limit = limits.Find(Check::kIbPorts);
  const auto active = static_cast<double>(std::ranges::count_if(fabric.ports, &Port::is_active));
  const bool lacks_manager = fabric.lacks_subnet_manager();
  const auto linked = static_cast<double>(std::ranges::count_if(fabric.ports, &Port::has_link));
  const bool too_few = (lacks_manager ? linked : active) < limit && fabric.all_read;
  const std::string count = fmt::format("active InfiniBand or RoCE ports: {}", active);
  for (const Port& port : fabric.ports) {
    if (port.is_active()) continue;
    // Many machines have ports with no cable, by design, but few have no other.
    CheckStatus status = CheckStatus::kPass;
    if (lacks_manager && port.has_link()) {
      status = CheckStatus::kSkip;
    } else if (too_few || port.was_active || (!limits.fabric.empty() && !limit)) {
      status = CheckStatus::kFail;
    } else if (!limit && (port.has_link() || (linked == 0 && !port.best.is_ethernet))) {
      status = CheckStatus::kWarn;
    }
    findings.Add(status, DescribeState(port) + (port.was_active ? ", and was active earlier" : ""),
                 AdviseOnState(port));
  }
  const Advice missing = {"an adapter is missing, or its driver is not loaded",
                          "compare ibstat with lspci"};
  if (too_few) findings.Add(CheckStatus::kFail, count, missing);
  for (const std::string& pattern : limits.fabric) {
    const auto is_named = [&](const Port& port) {
      return NamesPort({pattern}, port.best.adapter, port.best.number);
    };
    if (fabric.all_read && std::ranges::none_of(fabric.ports, is_named))
      findings.Add(CheckStatus::kFail,
                   fmt::format("the node has no {}, which ib_fabric names", pattern), missing);
  }
  return WithFigure(findings.Result(count), active, limits);
}

// The checks ib_rate and ib_total_rate.
std::vector<CheckResult> JudgePortRates(const Fabric& fabric, const DeviceLimits& limits) {
  const std::optional<double> limit = limits.Find(Check::kIbRate);
  CheckFindings findings(Check::kIbRate);
  std::vector<double> rates;
  double total = 0;
  for (const Port& port : fabric.ports) {
    if (!port.is_active()) continue;
    total += rates.emplace_back(port.bits_per_second);
    const std::string runs =
        fmt::format("{} runs at {}", port.Name(), BitRate(port.bits_per_second));
    const char* const cause = "the link trained at a lower speed or width";
    if (port.bits_per_second < port.best.bits_per_second) {
      findings.Add(
          CheckStatus::kFail,
          fmt::format("{}, and ran at {} earlier", runs, BitRate(port.best.bits_per_second)),
          {cause, kCheckTheCable + IfByDesign(port)});
    } else if (port.bits_per_second < limit) {
      findings.Add(
          CheckStatus::kFail, runs,
          {cause, kCheckTheCable +
                      std::string("; if it is slower by design, give ib_ports or ib_fabric too")});
    }
  }
  CheckFindings of_total(Check::kIbTotalRate);
  const std::string together = "the ports run at " + BitRate(total) + " together";
  if (total < limits.Find(Check::kIbTotalRate))
    of_total.Add(fabric.all_read ? CheckStatus::kFail : CheckStatus::kSkip, together,
                 {"a port is down, missing or slow", "compare ibstat with a sound node's"});
  const std::string none = "no InfiniBand or RoCE port is active";
  if (rates.empty() && limit)
    findings.Add(fabric.all_read ? CheckStatus::kFail : CheckStatus::kSkip,
                 fabric.all_read ? none : "no port could be read",
                 {"the adapters are missing or down", "see ib_ports"});
  const double slowest = rates.empty() ? 0 : std::ranges::min(rates);
  std::vector<CheckResult> results = {
      WithFigure(findings.Result("the slowest port runs at " + BitRate(slowest)), slowest, limits),
      WithFigure(of_total.Result(together), total, limits)};
  for (CheckResult& result : results) {
    if (rates.empty() && (!result.expected || fabric.lacks_subnet_manager()))
      result = CheckResult::NotApplicable(result.id, none);
  }
  return results;
}

// What the adapter and its slot both support. A virtual machine's bridges make up widths such as
// x1.
double IntendedAdapterWidth(const Port& port, const NodeFiles& files) {
  const double own = std::min(ToNumber(port.files->folder.Text(PortFiles::kBestWidth)), 32.0);
  const auto device =
      std::ranges::find(files.pci_devices, port.files->address, &SystemFolder::name);
  if (device == files.pci_devices.end() || device->bridges.empty()) return own;
  const auto bridge =
      std::ranges::find(files.pci_devices, device->bridges.front(), &SystemFolder::name);
  const double slot =
      bridge == files.pci_devices.end() ? 0 : ToNumber(bridge->Text("max_link_width"));
  return slot >= 8 ? std::min(own, slot) : own;
}

CheckResult JudgeAdapterWidths(const Fabric& fabric, const NodeFiles& files,
                               const DeviceLimits& limits) {
  CheckFindings findings(Check::kIbWidth);
  std::map<std::string, double> widths;
  for (const Port& port : fabric.ports) {
    if (!port.is_active() || port.link_width == 0 ||
        !widths.emplace(port.best.adapter, port.link_width).second)
      continue;
    if (port.link_speed > 0 && port.link_speed < port.best.link_speed) {
      findings.Add(CheckStatus::kFail,
                   fmt::format("the PCIe link of {} runs at {} GT/s, and ran at {} earlier",
                               port.best.adapter, port.link_speed, port.best.link_speed),
                   {"the link has retrained at a lower speed or width",
                    "reseat the adapter and its riser" + IfByDesign(port)});
    }
    const double intended =
        limits.Find(Check::kIbWidth).value_or(IntendedAdapterWidth(port, files));
    if (port.link_width >= std::max(intended, port.best.link_width)) continue;
    findings.Add(
        CheckStatus::kFail,
        fmt::format("the PCIe link of {} is x{} of x{}", port.best.adapter, port.link_width,
                    std::max(intended, port.best.link_width)),
        {"the link is narrow, because some lanes did not train",
         "reseat the adapter and its riser" +
             (port.link_width >= intended ? IfByDesign(port)
                                          : "; if it is by design, set ib_width in --limits")});
  }
  if (widths.empty())
    return CheckResult::NotApplicable(Check::kIbWidth, "no adapter tells its PCIe width");
  const double narrowest = std::ranges::min(widths | std::views::values);
  return WithFigure(
      findings.Result(fmt::format("the narrowest adapter has {} PCIe lanes", narrowest)), narrowest,
      limits);
}

// Gives whether the port counts any errors. `gaps` gets the ports of each thing that is not tested.
bool NotePortErrors(const Port& port, NodeJudge& judge, CheckFindings& findings,
                    std::map<std::string, std::vector<std::string>>& gaps) {
  const SystemFolder& folder = port.files->folder;
  bool is_counted = false;
  for (const PortCounter& counter : kPortCounters) {
    const std::string name = Split(counter.file, '/').back();
    const std::string path = folder.path + "/" + counter.file;
    // The firmware keeps some functions' counters from the host, as on a B200's board.
    if (folder.errors.contains(counter.file) && folder.errors.at(counter.file) == EINVAL) {
      judge.record.refused_files.insert(path);
      gaps[name + ", which the adapter refuses to give"].push_back(port.Name());
      continue;
    }
    const std::optional<double> count = NumberInFile(folder, counter.file, findings);
    if (!count) continue;
    is_counted = true;
    if (*count == counter.full)
      gaps[name + ", which may be too full to rise (perfquery -R resets it)"].push_back(
          port.Name());
    const NodeRecord::CounterChange change =
        judge.NoteCounter(path, *count, counter.most, counter.seconds);
    const Fault event{
        Check::kIbErrors,
        port.best.adapter,
        port.best.number + " " + name,
        counter.otherwise,
        fmt::format("{}: {} rose by {}", port.Name(), name, change.excess_rise),
        counter.blames_link
            ? Advice{"a poor cable, transceiver or switch port", kCheckTheCable}
            : Advice{"a receiver was not ready, which is a program's doing and not the link's",
                     "look at the jobs that ran, if it recurs"}};
    // Links go up and down while they train after a boot.
    if (change.excess_rise > 0 && !judge.files.HasJustBooted()) judge.events.Add(event);
    if (change.was_reset)
      judge.events.End([&](const Fault& fault) { return fault.Id() == event.Id(); });
  }
  return is_counted;
}

}  // namespace

void NodeJudge::JudgeInfiniBand() {
  CheckFindings states(Check::kIbPorts);
  const Fabric fabric = FindFabric(files, limits, record, states);
  CheckFindings errors(Check::kIbErrors);
  std::map<std::string, std::vector<std::string>> gaps;
  bool is_counted = false;
  for (const Port& port : fabric.ports) {
    if (port.files != nullptr) is_counted = NotePortErrors(port, *this, errors, gaps) || is_counted;
  }
  if (!gives_results) return;

  const bool is_expected = limits.Find(Check::kIbPorts) || !limits.fabric.empty();
  std::vector<CheckResult> results = JudgePortRates(fabric, limits);
  results.insert(results.begin(),
                 fabric.ports.empty() && fabric.all_read && !is_expected
                     ? CheckResult::NotApplicable(Check::kIbPorts, "the machine has no InfiniBand")
                     : JudgePortStates(fabric, limits, states));
  const bool has_lost_nothing = std::ranges::all_of(fabric.ports, [](const Port& port) {
    return port.is_active() ? port.bits_per_second >= port.best.bits_per_second : !port.was_active;
  });
  for (CheckResult& result : results) {
    if (files.HasJustBooted() && has_lost_nothing && result.status != CheckStatus::kPass &&
        result.applies)
      ExcuseAsStarting(result);
    checks.push_back(std::move(result));
  }
  checks.push_back(JudgeAdapterWidths(fabric, files, limits));

  for (const std::string& part : events.PartsOf(Check::kIbErrors)) {
    const bool is_adapter = std::ranges::count(files.ports, part, &PortFiles::adapter) > 0 ||
                            std::ranges::count(record.ports, part, &NodeRecord::Port::adapter) > 0;
    const bool is_of_fabric = std::ranges::any_of(
        fabric.ports, [&](const Port& port) { return port.best.adapter == part; });
    // An address that has left the bus, and that no port had, was a virtual function's.
    const bool is_gone = !files.pci_devices.empty() &&
                         std::ranges::count(files.pci_devices, part, &SystemFolder::name) == 0;
    if (!is_of_fabric && (is_adapter || is_gone || !limits.fabric.empty())) continue;
    is_counted = true;
    events.Take(Check::kIbErrors, part, limits, errors);
  }
  const CheckResult result = errors.Result("no error counter of a port has risen too far");
  checks.push_back(is_counted || result.status != CheckStatus::kPass
                       ? result
                       : CheckResult::NotApplicable(Check::kIbErrors, "no port counts its errors"));

  for (const auto& [gap, ports] : gaps)
    not_tested.push_back(fmt::format("on {}, {}", Join(ports, ", "), gap));
  if (!fabric.ports.empty() && (!is_expected || !limits.Find(Check::kIbRate)))
    not_tested.emplace_back(
        "whether the ports are as many and as fast as they should be (ib_ports and ib_rate in "
        "--limits)");
}

}  // namespace xla_dev::check

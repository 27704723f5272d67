#include <algorithm>

#include <fmt/format.h>

#include "scenarios/check/node/node_judge.h"
#include "scenarios/check/node/port_counters.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

constexpr const char* kCheckTheCable =
    "reseat or change the port's cable, and check the switch's port";

struct Port {
  bool is_active() const { return state >= 4; }  // ACTIVE, or for a moment ACTIVE_DEFER.
  bool is_ethernet() const { return folder->Text("link_layer") == "Ethernet"; }

  // "mlx5_3 port 1 is DOWN (Polling)".
  std::string DescribeState() const {
    const auto word = [&](const char* file) {
      return Printable(Trim(Split(folder->Text(file), ':').back()));
    };
    return fmt::format("{} is {}{}", folder->name, word("state"),
                       word("phys_state").empty() ? "" : " (" + word("phys_state") + ")");
  }

  const SystemFolder* folder;
  double state = 0;
  double bits_per_second = 0;
};

// The fastest first. A port that cannot be read is left out.
std::vector<Port> ParsePorts(const std::vector<SystemFolder>& folders, Findings& findings) {
  static const RE2 kState(R"(^([0-5]): \w+$)", RE2::Latin1);
  static const RE2 kRate(R"(^(\d+(?:\.\d+)?) Gb/sec\b)", RE2::Latin1);
  std::vector<Port> ports;
  for (const SystemFolder& folder : folders) {
    if (IsUnlisted(folder, findings)) continue;
    const std::optional<double> state = NumberInRequiredFile(folder, "state", findings, kState);
    if (!state) continue;
    Port port{&folder, *state};
    const std::optional<double> gigabits =
        port.is_active() ? NumberInRequiredFile(folder, "rate", findings, kRate) : 0;
    port.bits_per_second = 1e9 * gigabits.value_or(0);
    if (gigabits) ports.push_back(port);
  }
  std::ranges::stable_sort(ports, {}, [](const Port& port) {
    return std::pair(-port.bits_per_second, port.is_ethernet());
  });
  return ports;
}

// The active ports of the fastest one's kind, so that a port for storage cannot stand in for one.
std::vector<Port> FabricPorts(const std::vector<Port>& ports) {
  std::vector<Port> fabric = ports;
  std::erase_if(fabric, [&](const Port& port) {
    return !port.is_active() || port.is_ethernet() != ports.front().is_ethernet();
  });
  return fabric;
}

CheckResult JudgePortStates(const std::vector<Port>& ports, size_t active,
                            std::optional<double> limit, bool all_read, CounterHistory& history,
                            Findings findings) {
  const bool too_few = limit && static_cast<double>(active) < *limit && all_read;
  const std::string count = fmt::format("active InfiniBand or RoCE ports: {}", active);
  for (const Port& port : ports) {
    const bool was_active = history.HasHeld(port.folder->path + " was active", port.is_active());
    if (port.is_active()) continue;
    // Many machines have ports with no cable, by design.
    const bool is_fault = too_few || (was_active && !limit);
    const bool has_link = port.state >= 2;
    const CheckStatus status = is_fault             ? CheckStatus::kFail
                               : has_link && !limit ? CheckStatus::kWarn
                                                    : CheckStatus::kPass;
    findings.Add(status, port.DescribeState() + (was_active ? ", and was active earlier" : ""),
                 has_link
                     ? Advice{"the link is up, but no subnet manager has configured it",
                              "check that the subnet manager runs"}
                     : Advice{"a loose or faulty cable, adapter or switch port", kCheckTheCable});
  }
  if (too_few)
    findings.Add(
        CheckStatus::kFail, count,
        {"an adapter is missing, or its driver is not loaded", "compare ibstat with lspci"});
  CheckResult result = findings.Result(count);
  result.value = active;
  result.expected = limit;
  if (limit) result.source = kLimitsSource;
  return result;
}

// Of the `wanted` fastest, since a node may have further ports that are slower by design.
CheckResult JudgePortRates(const std::vector<Port>& fabric, std::optional<double> wanted,
                           std::optional<double> limit) {
  const auto rate = [](double bits) { return FormatQuantity(Quantity::kBitRate, bits); };
  const auto judged =
      static_cast<size_t>(std::min(wanted.value_or(1e9), static_cast<double>(fabric.size())));
  const double slowest = judged == 0 ? 0 : fabric[judged - 1].bits_per_second;
  Findings findings("ib_rate");
  if (judged == 0)
    findings.Add(CheckStatus::kFail, "no InfiniBand or RoCE port is active",
                 {"the adapters are missing or down", "see ib_ports"});
  for (const Port& port : fabric) {
    if (slowest >= limit.value_or(0) || port.bits_per_second >= *limit) continue;
    findings.Add(CheckStatus::kFail,
                 fmt::format("{} runs at {}", port.folder->name, rate(port.bits_per_second)),
                 {"the link trained at a lower speed or width",
                  kCheckTheCable +
                      std::string(wanted ? "" : "; if it is slower by design, give ib_ports too")});
  }
  CheckResult result = findings.Result("the slowest port runs at " + rate(slowest));
  if (!limit) result = CheckResult::NotApplicable("ib_rate", result.message);
  if (limit || judged > 0) result.value = slowest;
  result.expected = limit;
  if (limit) result.source = kLimitsSource;
  return result;
}

CheckResult JudgePortErrors(const std::vector<SystemFolder>& ports, CounterHistory& history,
                            std::vector<std::string>& not_tested) {
  Findings findings("ib_errors");
  std::map<std::string, std::vector<std::string>> full;
  bool is_counted = false;
  for (const SystemFolder& port : ports) {
    for (const PortCounter& counter : kPortCounters) {
      const std::string name = Split(counter.file, '/').back();
      const std::optional<double> count = NumberInFile(port, counter.file, findings);
      is_counted = is_counted || count;
      if (!count) continue;
      if (*count == counter.full) full[name].push_back(port.name);
      if (const auto rise = history.ExcessRise(port.path + "/" + counter.file, *count, counter.most,
                                               counter.seconds)) {
        findings.Add(counter.otherwise, fmt::format("{}: {} rose by {}", port.name, name, *rise),
                     {"a poor cable, transceiver or switch port", kCheckTheCable});
      }
    }
  }
  for (const auto& [name, where] : full) {
    not_tested.push_back(
        fmt::format("{} of {}, which may be too full to rise (perfquery -R resets it)", name,
                    Join(where, ", ")));
  }
  CheckResult result = findings.Result("no error counter of a port has risen too far");
  if (is_counted || result.status != CheckStatus::kPass) return result;
  return CheckResult::NotApplicable("ib_errors", "no port counts its errors");
}

}  // namespace

std::vector<double> FabricRates(const NodeFiles& files) {
  Findings ignored("ib_ports");
  std::vector<double> rates;
  for (const Port& port : FabricPorts(ParsePorts(files.ports, ignored)))
    rates.push_back(port.bits_per_second);
  return rates;
}

void NodeJudge::JudgeInfiniBand() {
  const std::optional<double> wanted = limits.Find("ib_ports");
  const std::optional<double> rate = limits.Find("ib_rate");
  Findings findings("ib_ports");
  const std::vector<Port> ports = ParsePorts(files.ports, findings);
  const std::vector<Port> fabric = FabricPorts(ports);
  const bool all_read = ports.size() == files.ports.size();
  if (files.ports.empty() && !wanted) {
    checks.push_back(CheckResult::NotApplicable("ib_ports", "the machine has no InfiniBand"));
  } else {
    checks.push_back(JudgePortStates(ports, fabric.size(), wanted, all_read, history, findings));
  }
  checks.push_back(rate && fabric.empty() && !all_read
                       ? CheckResult{"ib_rate", CheckStatus::kSkip, "no port could be read"}
                       : JudgePortRates(fabric, wanted, rate));
  checks.push_back(JudgePortErrors(files.ports, history, not_tested));
  if (!files.ports.empty() && (!wanted || !rate))
    not_tested.emplace_back(
        "the number and rate of InfiniBand ports, without ib_ports and ib_rate in --limits");
}

}  // namespace xla_dev::check

#include "scenarios/check/node/node_judge.h"

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {
namespace {

void NotePcieErrors(const SystemFolder& device, NodeJudge& judge, CheckFindings& findings) {
  static const RE2 kTotal(R"((?m)^TOTAL_ERR_\w+ (\d+)\s*$)", RE2::Latin1);
  const std::string part = judge.PartAt(device.name);
  const bool is_bridge = part != device.name && std::ranges::count(part, ':') == 2;
  const std::string subject = (is_bridge ? "its bridge " : "") + device.name;
  for (const std::string kind : {"fatal", "nonfatal", "correctable"}) {
    const std::string file = "aer_dev_" + kind;
    const std::optional<double> count = NumberInFile(device, file, findings, kTotal);
    if (!count) continue;
    Fault event{.check = Check::kPcieErrors,
                .part = part,
                .kind = device.name + " " + kind,
                .advice = PoorPcieLink()};
    if (kind == "fatal") {
      event.message = fmt::format("{} has had fatal PCIe errors: {}", subject, *count);
      if (*count > 0) judge.events.Add(event, {.count = *count});
    } else if (const double rise = judge.NoteCounter(device.path + "/" + file, *count).excess_rise;
               rise > 0) {
      event.status = CheckStatus::kWarn;
      event.message = fmt::format("{} has new {} PCIe errors: {}", subject, kind, rise);
      judge.events.Add(event);
    }
  }
}

bool CountsPcieErrors(const SystemFolder& device) {
  const auto is_counter = [](const auto& file) { return file.first.starts_with("aer_"); };
  return std::ranges::any_of(device.texts, is_counter) ||
         std::ranges::any_of(device.errors, is_counter);
}

}  // namespace

const RE2& WholeNumber() {
  static const RE2 kPattern(R"(^(\d+)$)", RE2::Latin1);
  return kPattern;
}

std::optional<double> NumberInFile(const SystemFolder& folder, const std::string& file,
                                   CheckFindings& findings, const RE2& pattern) {
  const std::string path = folder.path + "/" + file;
  if (folder.errors.contains(file)) findings.AddUnreadable(path, ErrnoText(folder.errors.at(file)));
  // A virtual function's counters read "N/A (no PMA)".
  if (!folder.texts.contains(file) || folder.Text(file).starts_with("N/A")) return std::nullopt;
  double number = 0;
  if (RE2::PartialMatch(folder.Text(file), pattern, &number)) return number;
  findings.AddUnreadable(path, "it is damaged, and holds " + Quote(folder.Text(file)));
  return std::nullopt;
}

std::optional<double> NumberInRequiredFile(const SystemFolder& folder, const std::string& file,
                                           CheckFindings& findings, const RE2& pattern) {
  if (!folder.texts.contains(file) && !folder.errors.contains(file))
    findings.AddUnreadable(folder.path + "/" + file, "it is missing");
  return NumberInFile(folder, file, findings, pattern);
}

bool IsUnlisted(const SystemFolder& folder, CheckFindings& findings) {
  if (folder.errors.contains(""))
    findings.AddUnreadable(folder.path, ErrnoText(folder.errors.at("")));
  return folder.errors.contains("");
}

std::string NodeJudge::PartAt(const std::string& address) const {
  if (address.empty()) return kHostPart;
  // Errors on a card's link may be counted at either end.
  for (const DeviceResults& results : devices) {
    const auto card =
        std::ranges::find(files.pci_devices, results.device.pci_address, &SystemFolder::name);
    if (card != files.pci_devices.end() && !card->bridges.empty() &&
        card->bridges.front() == address)
      return card->name;
  }
  const auto port = std::ranges::find(files.ports, address, &PortFiles::address);
  if (port != files.ports.end()) return port->adapter;
  const auto gone = std::ranges::find(record.ports, address, &NodeRecord::Port::address);
  return gone != record.ports.end() ? gone->adapter : address;
}

void NodeJudge::JudgePcieErrors() {
  constexpr Check kCheck = Check::kPcieErrors;
  // The parts whose errors the kernel counts. The name "" is for those that are not checked cards.
  std::map<std::string, CheckFindings> counted;
  for (const SystemFolder& device : files.pci_devices) {
    if (!CountsPcieErrors(device) && !device.errors.contains("")) continue;
    const std::string part = PartAt(device.name);
    const bool is_card = std::ranges::any_of(
        devices, [&](const DeviceResults& one) { return one.device.pci_address == part; });
    CheckFindings& findings = counted.try_emplace(is_card ? part : "", kCheck).first->second;
    if (!IsUnlisted(device, findings)) NotePcieErrors(device, *this, findings);
  }
  if (!gives_results) return;

  for (DeviceResults& results : devices) {
    const std::string& address = results.device.pci_address;
    if (results.device.runs_on_host) continue;
    if (address.empty() ||
        (!counted.contains(address) && !events.PartsOf(kCheck).contains(address))) {
      results.NotApplicable(kCheck, "the kernel counts no PCIe errors for it");
      continue;
    }
    CheckFindings& findings = counted.try_emplace(address, kCheck).first->second;
    events.Take(kCheck, address, results.limits, findings);
    results.Add(findings.Result("its link has had no fatal PCIe error, and no new one"));
  }
  if (!counted.contains("") && events.PartsOf(kCheck).empty()) {
    checks.push_back(CheckResult::NotApplicable(kCheck, "the kernel counts no PCIe errors"));
    return;
  }
  CheckFindings& findings = counted.try_emplace("", kCheck).first->second;
  events.TakeAll(kCheck, limits, findings);
  checks.push_back(findings.Result("no other PCIe device has had a fatal error, or a new one"));
}

void NodeJudge::JudgeHostMemory() {
  constexpr Check kCheck = Check::kHostMemory;
  const Advice failing = {"a failing memory module of the host",
                          "find the DIMM with ras-mc-ctl --error-count, and replace it"};
  CheckFindings findings(kCheck);
  for (const SystemFolder& controller : files.memory_controllers) {
    if (IsUnlisted(controller, findings)) continue;
    const std::string& part = controller.name;
    if (const auto count = NumberInRequiredFile(controller, "ue_count", findings); count > 0) {
      events.Add({kCheck, part, "uncorrectable", CheckStatus::kFail,
                  fmt::format("{} has had uncorrectable memory errors: {}", part, *count), failing},
                 {.count = *count});
    }
    const std::optional<double> corrected = NumberInFile(controller, "ce_count", findings);
    if (!corrected) continue;
    // At several a second, correcting them slows the host, and an uncorrectable one tends to
    // follow.
    constexpr double kMostAnHour = 10'000;
    const std::string counter = controller.path + "/ce_count";
    const double rise = NoteCounter(counter, *corrected).excess_rise;
    if (const double flood =
            NoteCounter(counter + " hourly", *corrected, kMostAnHour, 3600).excess_rise;
        flood > 0) {
      events.Add({kCheck, part, "flood", CheckStatus::kFail,
                  fmt::format("{} has had a flood of corrected memory errors: {}", part, flood),
                  failing});
    } else if (rise > 0) {
      events.Add({kCheck,
                  part,
                  "corrected",
                  CheckStatus::kWarn,
                  fmt::format("{} has new corrected memory errors: {}", part, rise),
                  {"a weak memory module of the host",
                   "watch whether they multiply, and if so replace the DIMM"}});
    }
  }
  if (!gives_results) return;
  const bool is_counted = !files.memory_controllers.empty() || !events.PartsOf(kCheck).empty();
  events.TakeAll(kCheck, limits, findings);
  checks.push_back(
      is_counted
          ? findings.Result("the host's memory has had no uncorrectable error, and no new one")
          : CheckResult::NotApplicable(kCheck, "the kernel counts no errors of the host's memory"));
}

}  // namespace xla_dev::check

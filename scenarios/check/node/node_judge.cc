#include "scenarios/check/node/node_judge.h"

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "xla_dev/base/text.h"

namespace xla_dev::check {
namespace {

void AddPcieErrors(const SystemFolder& device, const std::string& subject, CounterHistory& history,
                   Findings& findings) {
  static const RE2 kTotal(R"((?m)^TOTAL_ERR_\w+ (\d+)\s*$)", RE2::Latin1);
  const Advice advice = {"a poor signal or a faulty part on that PCIe link",
                         "reseat the card and its riser; if it recurs, change them"};
  for (const char* kind : {"fatal", "nonfatal", "correctable"}) {
    const std::string file = std::string("aer_dev_") + kind;
    const std::optional<double> count = NumberInFile(device, file, findings, kTotal);
    if (!count) continue;
    if (file == "aer_dev_fatal") {
      if (*count > 0)
        findings.Add(CheckStatus::kFail,
                     fmt::format("{} has had fatal PCIe errors: {}", subject, *count), advice);
    } else if (const auto rise = history.ExcessRise(device.path + "/" + file, *count)) {
      findings.Add(CheckStatus::kWarn,
                   fmt::format("{} has new {} PCIe errors: {}", subject, kind, *rise), advice);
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
                                   Findings& findings, const RE2& pattern) {
  const std::string path = folder.path + "/" + file;
  if (folder.errors.contains(file)) findings.AddUnreadable(path, folder.errors.at(file));
  // A virtual function's counters read "N/A (no PMA)".
  if (!folder.texts.contains(file) || folder.Text(file).starts_with("N/A")) return std::nullopt;
  double number = 0;
  if (RE2::PartialMatch(folder.Text(file), pattern, &number)) return number;
  findings.AddUnreadable(path, "it is damaged, and holds " + Quote(folder.Text(file)));
  return std::nullopt;
}

std::optional<double> NumberInRequiredFile(const SystemFolder& folder, const std::string& file,
                                           Findings& findings, const RE2& pattern) {
  if (!folder.texts.contains(file) && !folder.errors.contains(file))
    findings.AddUnreadable(folder.path + "/" + file, "it is missing");
  return NumberInFile(folder, file, findings, pattern);
}

bool IsUnlisted(const SystemFolder& folder, Findings& findings) {
  if (folder.errors.contains("")) findings.AddUnreadable(folder.path, folder.errors.at(""));
  return folder.errors.contains("");
}

void NodeJudge::JudgePcieErrors() {
  const std::string name = "pcie_errors";
  std::map<std::string, const SystemFolder*> unclaimed;
  for (const SystemFolder& device : files.pci_devices) unclaimed[device.name] = &device;

  for (DeviceResults& results : devices) {
    if (results.device.runs_on_host) continue;
    // Errors on a card's link may be counted at either end.
    std::vector<std::string> ends = {results.device.pci_address};
    const auto own = std::ranges::find(files.pci_devices, ends[0], &SystemFolder::name);
    if (own != files.pci_devices.end() && !own->bridges.empty())
      ends.push_back(own->bridges.front());
    Findings findings(name);
    bool is_counted = false;
    for (const std::string& end : ends) {
      const auto entry = unclaimed.extract(end);
      if (!entry || !CountsPcieErrors(*entry.mapped())) continue;
      is_counted = true;
      AddPcieErrors(*entry.mapped(), end == ends[0] ? end : "its bridge " + end, history, findings);
    }
    if (is_counted) {
      results.Add(findings.Result("its link has had no fatal PCIe error, and no new one"));
    } else {
      results.NotApplicable(name, "the kernel counts no PCIe errors for it");
    }
  }

  Findings findings(name);
  bool is_counted = false;
  for (const auto& [address, device] : unclaimed) {
    if (IsUnlisted(*device, findings) || CountsPcieErrors(*device)) is_counted = true;
    AddPcieErrors(*device, address, history, findings);
  }
  checks.push_back(is_counted
                       ? findings.Result("no other PCIe device has had a fatal error, or a new one")
                       : CheckResult::NotApplicable(name, "the kernel counts no PCIe errors"));
}

void NodeJudge::JudgeHostMemory() {
  const std::string name = "host_memory";
  if (files.memory_controllers.empty()) {
    checks.push_back(
        CheckResult::NotApplicable(name, "the kernel counts no errors of the host's memory"));
    return;
  }
  Findings findings(name);
  for (const SystemFolder& controller : files.memory_controllers) {
    if (IsUnlisted(controller, findings)) continue;
    if (const auto count = NumberInRequiredFile(controller, "ue_count", findings); count > 0) {
      findings.Add(
          CheckStatus::kFail,
          fmt::format("{} has had uncorrectable memory errors: {}", controller.name, *count),
          {"a failing memory module of the host",
           "find the DIMM with ras-mc-ctl --error-count, and replace it"});
    }
    const std::optional<double> corrected = NumberInFile(controller, "ce_count", findings);
    if (const auto rise = corrected ? history.ExcessRise(controller.path + "/ce_count", *corrected)
                                    : std::nullopt) {
      findings.Add(CheckStatus::kWarn,
                   fmt::format("{} has new corrected memory errors: {}", controller.name, *rise),
                   {"a weak memory module of the host",
                    "watch whether they multiply, and if so replace the DIMM"});
    }
  }
  checks.push_back(
      findings.Result("the host's memory has had no uncorrectable error, and no new one"));
}

}  // namespace xla_dev::check

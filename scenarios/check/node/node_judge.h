#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <re2/re2.h>

#include "scenarios/check/device_results.h"
#include "scenarios/check/findings.h"
#include "scenarios/check/node/counter_history.h"
#include "scenarios/check/node/node_files.h"

namespace xla_dev::check {

// Judges what the kernel's files say. A fault of a checked device goes to that device's results.
struct NodeJudge {
  // `has_every_gpu` is false where some were left out on purpose, so that their errors are not
  // ours.
  void JudgeKernelLog(bool is_passive, bool has_every_gpu);
  void JudgeInfiniBand();
  void JudgePcieErrors();
  void JudgeHostMemory();

  const NodeFiles& files;
  const DeviceLimits& limits;
  CounterHistory& history;
  std::vector<DeviceResults>& devices;
  std::vector<CheckResult> checks;
  std::vector<std::string> not_tested;
};

// In bits a second, of the active ports that ib_ports counts. The fastest comes first.
std::vector<double> FabricRates(const NodeFiles& files);

const RE2& WholeNumber();

// The number that `pattern` finds in a file. Adds to `findings` if the file is there and gives
// none.
std::optional<double> NumberInFile(const SystemFolder& folder, const std::string& file,
                                   Findings& findings, const RE2& pattern = WholeNumber());
// The same, where a file that is not there is a finding too.
std::optional<double> NumberInRequiredFile(const SystemFolder& folder, const std::string& file,
                                           Findings& findings, const RE2& pattern = WholeNumber());

// Says so in `findings` if it stands for a folder that could not be listed.
bool IsUnlisted(const SystemFolder& folder, Findings& findings);

}  // namespace xla_dev::check

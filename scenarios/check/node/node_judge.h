#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <re2/re2.h>

#include "scenarios/check/device_results.h"
#include "scenarios/check/findings.h"
#include "scenarios/check/node/node_files.h"
#include "scenarios/check/record/node_record.h"

namespace xla_dev::check {

// Judges what the kernel's files say. A fault of a checked device goes to that device's results.
struct NodeJudge {
  // Adds the events of the log, and those that the driver announced. Call this method first.
  void NoteLog(int level);

  // `has_every_gpu` is false if some GPUs were left out on purpose. Their errors are then ignored.
  void JudgeLog(bool is_passive, bool has_every_gpu);
  void JudgeInfiniBand();
  void JudgePcieErrors();
  void JudgeHostMemory();

  // The part that an error at a PCI address counts against.
  std::string PartAt(const std::string& address) const;

  NodeRecord::CounterChange NoteCounter(const std::string& name, double value, double most = 0,
                                        double seconds = 0) const {
    return record.NoteCounter(name, {value, files.time}, most, seconds);
  }

  const NodeFiles& files;
  const DeviceLimits& limits;
  NodeRecord& record;
  Events& events;
  std::vector<DeviceResults>& devices;
  // An earlier reading of a long check only adds events, and the last one gives the results.
  bool gives_results = true;
  std::vector<CheckResult> checks;
  std::vector<std::string> not_tested;
};

inline Advice PoorPcieLink() {
  return {"a poor signal or a faulty part on that PCIe link",
          "reseat the card and its riser; if it recurs, change them"};
}

const RE2& WholeNumber();

// The number that `pattern` finds in a file. Adds to `findings` if the file is there and gives
// none.
std::optional<double> NumberInFile(const SystemFolder& folder, const std::string& file,
                                   CheckFindings& findings, const RE2& pattern = WholeNumber());
// The same, where a file that is not there is a finding too.
std::optional<double> NumberInRequiredFile(const SystemFolder& folder, const std::string& file,
                                           CheckFindings& findings,
                                           const RE2& pattern = WholeNumber());

// Whether `folder` could not be listed. If so, `findings` gets the cause.
bool IsUnlisted(const SystemFolder& folder, CheckFindings& findings);

}  // namespace xla_dev::check

#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "reports/check/limits.h"
#include "scenarios/check/findings.h"
#include "scenarios/check/record/node_record.h"

namespace xla_dev::check {

// What has happened to the node in this boot: the events that this check sees, and those that only
// the record still has. It keeps the record up to date with them.
class Events {
 public:
  // The events of `repaired` parts are over. Those from before `from`, an uptime, are not shown.
  Events(NodeRecord& record, std::set<std::string> repaired, double from)
      : record_(record), repaired_(std::move(repaired)), from_(from) {}

  // Passes over an event that a repair has dealt with, unless `evidence` shows that it recurred.
  void Add(Fault event, const Evidence& evidence = {});

  // Ends those on record that match, unless this check has seen them.
  void End(const std::function<bool(const Fault&)>& matches);

  // The parts that have an event of `check` which has not been taken yet.
  std::set<std::string> PartsOf(Check check) const;

  // Moves a part's events of `check` to `findings`, with the severities of `limits`.
  void Take(Check check, const std::string& part, const DeviceLimits& limits, Findings& findings);
  void TakeAll(Check check, const DeviceLimits& limits, Findings& findings);

 private:
  NodeRecord& record_;
  const std::set<std::string> repaired_;
  const double from_;
  std::map<std::string, Fault> seen_;  // By id.
  std::set<std::pair<Check, std::string>> taken_;
};

// The result that a fault of the record gives.
CheckResult Recall(const Fault& fault);

}  // namespace xla_dev::check

#pragma once

#include <set>
#include <string>
#include <vector>

#include "scenarios/check/device_results.h"
#include "scenarios/check/node/node_files.h"
#include "scenarios/check/record/node_record.h"
#include "scenarios/check/run_checks.h"

// What a check and the node's record tell each other, apart from events.
namespace xla_dev::check {

// The parts that the words of --repaired or --accept name. `cards` are all that are visible.
absl::StatusOr<std::set<std::string>> FindParts(const std::vector<std::string>& words,
                                                const std::vector<DeviceDescription>& cards,
                                                const NodeFiles& files, const NodeRecord& record);

// Fails `count` if a card of this boot is gone, and a card's link that has become narrower.
void CompareCards(const std::vector<DeviceDescription>& cards, int installed, NodeRecord& record,
                  CheckResult& count, std::vector<DeviceResults>& all_results);

// Keeps the report's failures, clears those that it has disproved, and adds the others to it. A
// check cannot disprove what another has found since `first_generation`, when it began.
void RememberFaults(const CheckOptions& options, const std::vector<DeviceResults>& all_results,
                    int64_t first_generation, NodeRecord& record, CheckReport& report);

}  // namespace xla_dev::check

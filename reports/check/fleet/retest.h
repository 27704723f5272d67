#pragma once

// Only a retest that could have found a fault again clears it.

#include <string>

#include "reports/check/fleet/node_reports.h"

namespace xla_dev::check {

// A check's result, in the report that has it.
struct Standing {
  const StoredCheck* check;
  const NodeReport* report;
};

bool SameLaunch(const NodeReport& a, const NodeReport& b);

// Whether `retest` was at least as thorough as `earlier`, on the same devices.
bool Covers(const NodeReport& retest, const NodeReport& earlier);

// Both are of one check, on one card or node.
bool Clears(const Standing& retest, const Standing& fault);

// The retest that would clear it, with its flags.
std::string DescribeRetest(const Standing& fault);

}  // namespace xla_dev::check

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/check/check_report.h"
#include "scenarios/check/network/pairing.h"

namespace xla_dev::check {

struct NetworkExpectation {
  double floor = 0;  // Of the bus bandwidth, whatever the other nodes reach. 0 if unknown.
  std::string source;
  bool may_share_host = false;  // Whether a partner on the same host counts.
};

// The checks network and network_path of rank `self`.
std::vector<CheckResult> JudgeNetwork(const TeamRecord& record, int self,
                                      const NetworkExpectation& expectation);

}  // namespace xla_dev::check

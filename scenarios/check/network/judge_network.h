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

// Adds the checks network, network_path and network_uplink of rank `self` to `report`, in that
// order, with the paths that `fleet` needs.
void JudgeNetwork(const TeamRecord& record, int self, int ranks,
                  const NetworkExpectation& expectation, CheckReport& report);

}  // namespace xla_dev::check

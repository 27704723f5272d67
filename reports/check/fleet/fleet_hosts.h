#pragma once

#include "reports/check/fleet/fleet.h"
#include "reports/check/fleet/fleet_report.h"
#include "xla_dev/base/clock.h"

namespace xla_dev::check {

// Adds what each host's own reports show: its faults, and what they leave unsettled.
void JudgeHosts(const Fleet& fleet, Nanos max_age, FleetReport& report);

// Warns of checks that warned or were not asked for, where they neither fail nor unsettle a host.
void AddRemarks(const Fleet& fleet, FleetReport& report);
// Finds hosts whose driver or number of devices is unlike the others'.
void AddOddNodes(const Fleet& fleet, FleetReport& report);
// Warns where the hosts were not all checked in the same way.
void AddUnevenness(const Fleet& fleet, FleetReport& report);

// "a, b, c and 7 more".
std::string NameSome(const std::set<std::string>& hosts);

}  // namespace xla_dev::check

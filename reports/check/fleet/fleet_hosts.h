#pragma once

#include "reports/check/fleet/fleet.h"
#include "reports/check/fleet/fleet_report.h"
#include "xla_dev/base/clock.h"

namespace xla_dev::check {

// Adds what each host's own reports show: its faults, and what they leave unsettled.
void JudgeHosts(const Fleet& fleet, Nanos max_age, FleetReport& report);

}  // namespace xla_dev::check

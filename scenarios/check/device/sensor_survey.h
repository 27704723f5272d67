#pragma once

#include "scenarios/check/probes.h"

namespace xla_dev::check {

// Identifies every device and reads its gauges, each on a thread of its own. One that takes longer
// than `limit` is reported as lost and its thread is left running, so the process must be killed.
Reply SurveySensors(Platform& platform, Nanos limit);

}  // namespace xla_dev::check

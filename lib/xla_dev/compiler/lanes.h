#pragma once

#include "xla_dev/compiler/schedule.h"

namespace xla_dev::compiler {

// Puts independent branches on different lanes. Buffers and aliases must have been planned, since
// steps that share memory are not independent.
void AssignLanes(Schedule& schedule);

}  // namespace xla_dev::compiler

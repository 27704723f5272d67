#pragma once

#include <vector>

#include "xla_dev/compiler/fusion.h"
#include "xla_dev/compiler/schedule.h"

namespace xla_dev::compiler {

// One step for each fusion. Until PlanScratch has run, a scratch buffer's place is only a name.
Schedule EmitSteps(const Graph& graph, const std::vector<Fusion>& fusions);

}  // namespace xla_dev::compiler

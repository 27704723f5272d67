#pragma once

#include <span>
#include <vector>

#include <absl/status/status.h>

#include "xla_dev/compiler/fusion.h"
#include "xla_dev/compiler/schedule.h"

namespace xla_dev::compiler {

// One step for each fusion. Until PlanScratch has run, a scratch buffer's place is only a name.
Schedule EmitSteps(const Graph& graph, const std::vector<Fusion>& fusions);

// Rounds up to where a buffer may start.
constexpr size_t Aligned(size_t bytes) { return (bytes + 255) / 256 * 256; }

// Places the scratch buffers in one block, each where an earlier one is no longer needed.
absl::Status PlanScratch(Schedule& schedule);

// Grants each wish whose result is only written once its parameter has been read. The two must be
// of one size, and neither may stand in another wish.
void GrantAliases(Schedule& schedule, std::span<const Alias> wishes);

// Puts independent branches on different lanes. Buffers and aliases must have been planned, since
// steps that share memory are not independent.
void AssignLanes(Schedule& schedule);

}  // namespace xla_dev::compiler

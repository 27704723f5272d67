#pragma once

#include <xla.pb.h>

#include "pjrt/placement.h"
#include "pjrt/program.h"

namespace xla_dev::pjrt {

inline constexpr int kTupleType = 13;  // XLA's number for the element type of a tuple.

// Follows each parameter's values through an optimised module. It completes the `uses` of
// `signature`, which must have its placements and donations, and fills in the `origins`.
void TraceDataflow(const wire::Module& module, Signature& signature);

// How many devices it names.
int64_t DevicesOf(const wire::Sharding& sharding);

// Sets the whole shape and the origins of a placement that gives each partition all of its shard.
absl::Status ApplySharding(const wire::Sharding& sharding, Placement& placement);

}  // namespace xla_dev::pjrt

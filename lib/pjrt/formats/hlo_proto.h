#pragma once

#include <xla.pb.h>

#include "pjrt/array.h"
#include "pjrt/program.h"

namespace xla_dev::pjrt {

inline constexpr int kTupleType = 13;  // XLA's number for the element type of a tuple.

// Follows each parameter's values through an optimised module. It completes the `uses` of
// `signature`, which must have its placements and donations, and fills in the `origins`.
void TraceDataflow(const wire::Module& module, Signature& signature);

// How many devices the sharding names.
int64_t DevicesOf(const wire::Sharding& sharding);

// Sets `whole` and `origins` from the sharding. `placement` must come in as a replicated one.
absl::Status ApplySharding(const wire::Sharding& sharding, Placement& placement);

}  // namespace xla_dev::pjrt

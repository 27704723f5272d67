#pragma once

#include <xla.pb.h>

#include "pjrt/program.h"

namespace xla_dev::pjrt {

inline constexpr int kTupleType = 13;  // XLA's number for the element type of a tuple.

// Follows each parameter's values through an optimised module. It completes the `uses` of
// `signature`, which must have its placements and donations, and fills in the `origins`.
void TraceDataflow(const wire::Module& module, Signature& signature);

}  // namespace xla_dev::pjrt

#pragma once

#include <cstdint>

#include <absl/status/statusor.h>

#include "xla_dev/shape/literal.h"

namespace xla_dev {

// The same values for the same seed: standard normal floats, either pred, and integers from 0 to 7,
// which suit indices and trip counts.
absl::StatusOr<Literal> RandomLiteral(const Shape& shape, uint64_t seed);

}  // namespace xla_dev

#pragma once

#include <span>

#include <absl/status/status.h>

#include "xla_dev/hlo/evaluator.h"
#include "xla_dev/hlo/module.h"
#include "xla_dev/shape/closeness.h"

namespace xla_dev {

// DataLoss, naming an element, unless `results` are what the evaluator gives for `arguments`, as
// CheckWithinRounding judges that. All arrays are row-major.
absl::Status CheckResults(const HloModule& module, std::span<const Literal> arguments,
                          std::span<const Literal> results, const EvaluatorLimits& limits = {},
                          Products products = Products::kExact);

}  // namespace xla_dev

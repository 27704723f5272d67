#pragma once

#include <span>

#include <absl/status/statusor.h>

#include "xla_dev/hlo/evaluator.h"
#include "xla_dev/hlo/module.h"
#include "xla_dev/shape/agreement.h"

namespace xla_dev {

// DataLoss, naming an element, unless `results` are what the evaluator gives for `arguments`, as
// CompareResults judges that. All arrays are row-major. Without `products`, all are exact.
absl::StatusOr<Doubts> CheckResults(const HloModule& module, std::span<const Literal> arguments,
                                    std::span<const Literal> results,
                                    const EvaluatorLimits& limits = {},
                                    std::vector<Products> products = {});

}  // namespace xla_dev

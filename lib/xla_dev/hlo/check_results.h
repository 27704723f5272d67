#pragma once

#include <span>

#include <absl/status/status.h>

#include "xla_dev/hlo/evaluator.h"
#include "xla_dev/hlo/module.h"
#include "xla_dev/shape/closeness.h"

namespace xla_dev {

// DataLoss, naming an element, unless `results` are what the evaluator gives for `arguments`. All
// arrays are row-major.
//
// A float may be off by its type's Tolerance, of its own size plus that of its array. Some
// programs blow rounding up beyond that, with an argmax or a steep softmax. So past it, the
// evaluator runs again on arguments whose last bits are changed, and the results may differ as much
// and in as many elements as that makes its own differ, four times over.
absl::Status CheckResults(const HloModule& module, std::span<const Literal> arguments,
                          std::span<const Literal> results, const EvaluatorLimits& limits = {},
                          Products products = Products::kExact);

}  // namespace xla_dev

#pragma once

#include <span>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "xla_dev/hlo/array_ref.h"
#include "xla_dev/hlo/pad_window.h"

namespace xla_dev::hlo {

// Calls the reducer on `scalars`, the totals and then the next elements, and updates the totals.
using CallReducer = absl::FunctionRef<absl::Status(std::span<Bits> scalars)>;

// Folds each window from its first element to its last. `operands` are the arrays and then their
// start values. Stops at the first error of `call` or `may_go_on`.
absl::Status EvaluateReduce(const Windows& windows, const HloComputation& reducer,
                            std::span<const ArrayRef> operands, std::span<const ArrayRef> results,
                            CallReducer call, absl::FunctionRef<absl::Status()> may_go_on);

}  // namespace xla_dev::hlo

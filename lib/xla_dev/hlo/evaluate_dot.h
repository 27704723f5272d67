#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "xla_dev/hlo/array_ref.h"
#include "xla_dev/hlo/module.h"

namespace xla_dev::hlo {

// Sums floats as doubles, and rounds once. Stops at the first error of `may_go_on`.
absl::Status EvaluateDot(const DotDimensions& axes, ArrayRef lhs, ArrayRef rhs, ArrayRef result,
                         absl::FunctionRef<absl::Status()> may_go_on);

// What that needs beside its operands and result.
int64_t DotScratchBytes(ArrayRef lhs, ArrayRef rhs);

}  // namespace xla_dev::hlo

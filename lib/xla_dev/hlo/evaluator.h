#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/base/clock.h"
#include "xla_dev/hlo/module.h"

namespace xla_dev {

struct EvaluatorLimits {
  // Past it, DeadlineExceeded: a loop may never end.
  std::optional<Nanos> time;
  // For the values alive at one time; past it, ResourceExhausted. By default, what is available.
  std::optional<int64_t> memory;
};

// Runs a module on the calling thread, one instruction at a time. It is the compilers' reference,
// and runs what they cannot. There is one argument for each of the module's ParameterArrays, in any
// layout, and one result for each of its ResultArrays.
absl::StatusOr<std::vector<Literal>> Evaluate(const HloModule& module,
                                              std::span<const Literal> arguments,
                                              const EvaluatorLimits& limits = {});

// InvalidArgument, with the expected and the actual shape, unless these suit the module.
absl::Status CheckArguments(const HloModule& module, std::span<const Shape> arguments);

}  // namespace xla_dev

#pragma once

#include <span>

#include "xla_dev/hlo/evaluator.h"
#include "xla_dev/jit/device.h"
#include "xla_dev/jit/function.h"

namespace xla_dev {

// Does what LocalLaunch does, without compiling: it downloads the inputs, evaluates on the calling
// thread, and uploads the results. It waits for all of that.
absl::StatusOr<OpValues> RunUncompiled(Device& device, const Function& function,
                                       const InputRoles& roles, std::span<const OpValue> inputs,
                                       const EvaluatorLimits& limits = {});

}  // namespace xla_dev

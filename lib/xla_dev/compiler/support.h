#pragma once

#include <absl/status/status.h>

#include "xla_dev/hlo/module.h"

namespace xla_dev::compiler {

// Unimplemented, naming all that the module needs and the compilers lack.
absl::Status CheckCompilable(const HloModule& module);

}  // namespace xla_dev::compiler

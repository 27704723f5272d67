#pragma once

#include <absl/status/statusor.h>

#include "xla_dev/compiler/compile_options.h"
#include "xla_dev/compiler/graph.h"
#include "xla_dev/hlo/module.h"

namespace xla_dev::compiler {

// With every call and fusion inlined, and every tuple taken apart. The module must be compilable,
// and the options must suit it.
absl::StatusOr<Graph> Lower(const HloModule& module, const CompileOptions& options);

}  // namespace xla_dev::compiler

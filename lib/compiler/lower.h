#pragma once

#include <absl/status/statusor.h>

#include "compiler/compile_options.h"
#include "compiler/graph.h"
#include "hlo/module.h"

namespace xla_dev::compiler {

// With every call and fusion inlined, and every tuple taken apart. The module must be compilable,
// and the options must suit it.
absl::StatusOr<Graph> Lower(const HloModule& module, const CompileOptions& options);

}  // namespace xla_dev::compiler

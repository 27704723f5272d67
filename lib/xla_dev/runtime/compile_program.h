#pragma once

#include <memory>

#include "xla_dev/runtime/local_executable.h"

namespace xla_dev {

// A module as a program for a LocalExecutable, with its tuples and in the device's layouts. It is
// compiled for `ordinal` now, and for any equivalent device when it first runs there.
absl::StatusOr<Program> CompileProgram(Backend& backend, int ordinal,
                                       std::shared_ptr<const HloModule> module);

}  // namespace xla_dev

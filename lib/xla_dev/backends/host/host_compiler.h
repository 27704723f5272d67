#pragma once

#include <memory>

#include "xla_dev/compiler/compiler.h"

namespace xla_dev::host {

std::unique_ptr<Compiler> CreateHostCompiler(const StreamExecutor& executor);

}  // namespace xla_dev::host

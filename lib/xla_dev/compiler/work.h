#pragma once

#include <cstdint>

#include "xla_dev/compiler/schedule.h"

namespace xla_dev::compiler {

// What one run does, after dead and repeated work has been removed.
struct Work {
  // The parts of the parameters that are read, and the results, each byte counted once.
  int64_t bytes = 0;
  // Two for each multiply-add of a matrix product, and one for each other operation on floats,
  // exp and tanh included. Moving, comparing and converting count nothing.
  double flops = 0;
};

Work CountWork(const Schedule& schedule);

}  // namespace xla_dev::compiler

#pragma once

#include <vector>

#include "xla_dev/hlo/module.h"

namespace xla_dev::bench {

// Which of a module's arrays stay on the device from step to step, as weights do.
struct ResidentState {
  std::vector<bool> inputs;
  std::vector<bool> outputs;
};

// The `first` inputs stay, and with `donated` those that the module donates. An output stays if it
// is the new value of one of those: by the module's own word, or because a run of outputs has just
// the shapes of the first inputs.
ResidentState FindResidentState(const HloModule& module, size_t first, bool donated);

}  // namespace xla_dev::bench

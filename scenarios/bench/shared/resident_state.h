#pragma once

#include <string>
#include <vector>

#include "xla_dev/hlo/module.h"

namespace xla_dev::bench {

// Which of a program's arrays stay on the device from step to step, as weights do.
struct ResidentState {
  std::vector<bool> inputs;
  std::vector<bool> outputs;
};

// A program's arrays, each as the text of its type.
struct StepArrays {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Donation> donations;
};

// The `first` inputs stay, and with `donated` so do those that the program donates. An output stays
// if it is the new value of such an input: because the program says so, or because their types
// match.
ResidentState FindResidentState(const StepArrays& step, size_t first, bool donated);

}  // namespace xla_dev::bench

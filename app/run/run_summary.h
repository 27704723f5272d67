#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/run/program_run.h"

namespace xla_dev::run {

// A run whose outputs have been written.
struct RunSummary {
  struct Inputs {
    bool are_random;
    uint64_t seed;
  };

  // Prints it, and gives the exit code.
  int Conclude() const;

  const RunReply& reply;
  Inputs inputs;
  const std::vector<std::string>& paths;
  const std::optional<std::string>& trace;
};

}  // namespace xla_dev::run

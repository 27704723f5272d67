#pragma once

#include <string>
#include <vector>

#include "app/cli/device_options.h"
#include "scenarios/check/run_checks.h"

namespace xla_dev::check {

// Opens the program of `--program` and chooses its engine. That decides `options.platform`, and
// fills in the rest of `options.replay`. Gives the files that are read.
absl::StatusOr<std::vector<std::string>> ChooseProgram(const DeviceOptions& device,
                                                       CheckOptions& options);

}  // namespace xla_dev::check

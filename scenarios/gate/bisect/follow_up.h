#pragma once

#include <string>

#include "reports/gate/bisect_report.h"
#include "scenarios/gate/sources/launcher.h"

// What `bisect` does with the program of a step between two releases of JAX.
namespace xla_dev::gate {

// The path of this program, for running its other commands.
std::string PathOfThisTool();

// Runs `bench --tune` on `python`, and notes its winner in `step`. `needed` is the speed over the
// default that would undo the step.
absl::Status TryKnownFlags(const std::string& program, const std::string& python, double needed,
                           Launcher& launcher, VersionStep& step);

// Writes the program without its source lines and its arrays' values, a script that times it, and
// `figures`. `python` must be able to read the program.
absl::Status WriteBugReport(const std::string& folder, const std::string& program,
                            const std::string& python, const std::string& figures);

}  // namespace xla_dev::gate

#pragma once

#include <optional>
#include <set>
#include <string>

#include <absl/status/statusor.h>

#include "scenarios/gate/sources/source.h"

namespace xla_dev::gate {

// Runs `command.text` in a shell, with its output on standard error, and gives the files that it
// read. A build that a tracer breaks, as it does sudo, is run again without one, and gives nothing.
// Aborted if the build fails, and Cancelled by a stop signal.
absl::StatusOr<std::optional<std::set<std::string>>> Build(const SideCommand& command);

}  // namespace xla_dev::gate

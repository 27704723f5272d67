#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "scenarios/gate/checkouts.h"
#include "scenarios/gate/sources/source.h"

namespace xla_dev::gate {

// Runs `command.text` in a shell, with its output on standard error, and gives the files that it
// read. A build that a tracer breaks, as it does sudo, is run again without one, and gives nothing.
// Aborted if the build fails, and Cancelled by a stop signal.
absl::StatusOr<std::optional<std::set<std::string>>> Build(const SideCommand& command);

// `pip install -e .`, `npm link` and `ln -s` leave a checkout's path in the user's environment, and
// the checkout is about to be removed. This puts the path of the user's own tree in its place, and
// returns the files that had it. `commands` may name environments that no variable does.
std::vector<std::string> PointInstallsAtUsersTree(const Checkouts& checkouts,
                                                  const std::vector<std::string>& commands);

}  // namespace xla_dev::gate

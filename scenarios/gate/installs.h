#pragma once

#include <string>
#include <vector>

#include "scenarios/gate/checkouts.h"

namespace xla_dev::gate {

// `pip install -e .`, `npm link` and `ln -s` leave a checkout's path in the user's environment, and
// the checkout is about to be removed. This puts the path of the user's own tree in its place, and
// returns the files that had it. `commands` may name environments that no variable does.
std::vector<std::string> PointInstallsAtUsersTree(const Checkouts& checkouts,
                                                  const std::vector<std::string>& commands);

}  // namespace xla_dev::gate

#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/history/run_set.h"

namespace xla_dev {

struct CommitOrder {
  history::KnownCommits commits;
  std::string warning;  // Why `commits` is empty, if git knows only some of them.
};

// Asks the first of `folders` that is in a repository with any of `commits`. An empty commit is one
// that a run does not name. A shallow clone is an error, since it cannot tell the order.
absl::StatusOr<CommitOrder> AskGitForOrder(const std::vector<std::string>& commits,
                                           const std::vector<std::string>& folders);

}  // namespace xla_dev

#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace xla_dev {

struct CommitOrder {
  std::map<std::string, size_t> ranks;  // Oldest first. Empty unless git knows every commit.
  std::string warning;                  // Why not, if it knows some.
};

// Asks the first of `folders` that is in a repository with any of `commits`. An empty commit is one
// that a run does not name. A shallow clone is an error, since it cannot tell the order.
absl::StatusOr<CommitOrder> AskGitForOrder(const std::vector<std::string>& commits,
                                           const std::vector<std::string>& folders);

}  // namespace xla_dev

#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace xla_dev {

// A folder of a git repository. The user's hooks never run, and the index is never refreshed.
class Git {
 public:
  explicit Git(std::string folder);

  // Gives what git printed, without its last newline. An error is git's own message. After a stop
  // signal git has a few seconds to finish, so that it leaves the repository in order.
  absl::StatusOr<std::string> Run(const std::vector<std::string>& arguments,
                                  std::string_view input = "") const;

  // The entries that a command lists with -z.
  absl::StatusOr<std::vector<std::string>> List(std::vector<std::string> arguments) const;

  // Gives the same repository, with the files and the index of one of its worktrees. Unlike git in
  // that worktree, it lets a filter such as git-crypt's find its key in the repository's own
  // folder.
  absl::StatusOr<Git> WithFilesOf(const std::string& worktree) const;

  // The whole hash of each name's "commit", "tree" or "blob", or "" where there is none.
  absl::StatusOr<std::vector<std::string>> Resolve(const std::vector<std::string>& names,
                                                   std::string_view type = "commit") const;

  bool IsShallow() const;

  const std::string& folder() const { return folder_; }

 private:
  std::string folder_;
  std::map<std::string, std::string> variables_;
};

inline constexpr const char* kHowToDeepen =
    "Run git fetch --unshallow, or set fetch-depth: 0 on GitHub and GIT_DEPTH: 0 on GitLab";

}  // namespace xla_dev

#include "app/cli/commit_order.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "system/git.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

absl::StatusOr<CommitOrder> RankCommits(const Git& git, const std::vector<std::string>& commits,
                                        const std::vector<std::string>& hashes) {
  if (const auto unknown = std::ranges::find(hashes, ""); unknown != hashes.end()) {
    const std::string& commit = commits[unknown - hashes.begin()];
    return CommitOrder{
        .warning = fmt::format("The runs are in the order of their dates, because {}.",
                               commit.empty() ? "some name no commit"
                                              : "git does not know the commit " + Quote(commit))};
  }
  XLA_DEV_ASSIGN_OR_RETURN(
      const std::string listed,
      git.Run({"rev-list", "--date-order", "--reverse", "--stdin"}, Join(hashes, "\n") + "\n"));
  absl::flat_hash_map<std::string, size_t> ranks;
  for (const std::string& hash : Split(listed, '\n')) ranks.emplace(hash, ranks.size());
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<std::string> trees, git.Resolve(hashes, "tree"));
  // Commits without files cannot hold the code that was measured, so their being alike says
  // nothing.
  XLA_DEV_ASSIGN_OR_RETURN(const std::string empty,
                           git.Run({"hash-object", "-t", "tree", "--stdin"}));
  CommitOrder order;
  for (size_t i = 0; i < commits.size(); ++i)
    order.commits[commits[i]] = {ranks[hashes[i]], trees[i] == empty ? "" : trees[i]};
  return order;
}

}  // namespace

absl::StatusOr<CommitOrder> AskGitForOrder(const std::vector<std::string>& commits,
                                           const std::vector<std::string>& folders) {
  if (std::ranges::all_of(commits, &std::string::empty)) return CommitOrder();
  absl::Status shallow = InvalidArgument(
      "the repository is a shallow clone, which cannot tell the order of the commits. {}",
      kHowToDeepen);
  for (const std::string& folder : folders) {
    const Git git(folder);
    const absl::StatusOr<std::vector<std::string>> hashes = git.Resolve(commits);
    if (!hashes.ok() || std::ranges::all_of(*hashes, &std::string::empty)) continue;
    if (git.IsShallow()) return shallow;
    return RankCommits(git, commits, *hashes);
  }
  // A clone may be so shallow that it has none of them.
  if (Git(folders.front()).IsShallow()) return shallow;
  return CommitOrder();
}

}  // namespace xla_dev

#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/gate/samples.h"
#include "scenarios/gate/sources/source.h"
#include "system/git.h"
#include "system/output_file.h"

namespace xla_dev::gate {

// Two temporary worktrees of the repository that the current folder is in. BASE is the merge base
// of HEAD and a ref. NEW is HEAD with the changes to tracked files, so that no build has to touch
// the user's tree. Both remove themselves.
class Checkouts {
 public:
  static absl::StatusOr<std::unique_ptr<Checkouts>> Create(const std::string& base_ref);

  Checkouts(const Checkouts&) = delete;
  Checkouts& operator=(const Checkouts&) = delete;
  ~Checkouts();

  // With their commits.
  const BothSides<Side>& sides() const { return sides_; }

  // Each side runs `text` in its own twin of the current folder.
  BothSides<SideCommand> CommandsFor(const std::string& text) const;

  // BASE's version of a file in the user's tree. Empty for a file elsewhere.
  std::string PathInBase(const std::string& path) const;

  // What the user's tree has and the checkouts lack, which may be why a build fails.
  std::string DescribeWhatIsLeftOut() const;

 private:
  Checkouts(std::string users_tree, std::unique_ptr<TemporaryFolder> folder)
      : users_(std::move(users_tree)), folder_(std::move(folder)) {}

  // Paths of one length, since a program's layout in memory can follow that.
  std::string base_tree() const { return folder_->PathOf("old"); }
  std::string candidate_tree() const { return folder_->PathOf("new"); }

  absl::Status ChooseCommits(const std::string& base_ref);
  absl::Status CheckOut(const Git& source, const std::string& commit, const std::string& tree,
                        bool with_changes);
  absl::Status CheckOutSubmodules(const Git& source, const std::string& tree, bool with_changes);

  const Git users_;
  const std::unique_ptr<TemporaryFolder> folder_;
  std::string subfolder_;  // The current folder, from the top of the tree.
  BothSides<Side> sides_;
  std::vector<std::pair<Git, std::string>> worktrees_;  // Each with the repository that knows it.
  std::vector<std::string> empty_submodules_;
};

// Runs `command.text` in a shell, with its output on standard error. Cancelled by a stop signal.
absl::Status Build(const SideCommand& command);

}  // namespace xla_dev::gate

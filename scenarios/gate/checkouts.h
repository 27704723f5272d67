#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/gate/samples.h"
#include "scenarios/gate/sources/source.h"
#include "system/git.h"
#include "system/output_file.h"

namespace xla_dev::gate {

struct Checkout {
  std::string root;               // With links resolved.
  std::set<std::string> sources;  // The files that were checked out, from the root.
};

// A stretch of time, as the dates of files count it.
struct Period {
  // The period begins after the date of every file so far, and lasts until End.
  static Period Begin();
  void End();

  bool BeganBy(const timespec& date) const;
  bool Contains(const timespec& date) const;

  Nanos start = 0;
  Nanos end = 0;
};

// Two temporary worktrees of the repository that the current folder is in. BASE is the merge base
// of HEAD and a ref. NEW is HEAD with the changes to tracked files, so that no build has to touch
// the user's tree. Both remove themselves.
class Checkouts {
 public:
  // With a `new_commit`, the sides are exactly that commit and the commit `base_ref`.
  static absl::StatusOr<std::unique_ptr<Checkouts>> Create(const std::string& base_ref,
                                                           const std::string& new_commit = "");

  Checkouts(const Checkouts&) = delete;
  Checkouts& operator=(const Checkouts&) = delete;
  ~Checkouts();

  const Git& users_tree() const { return users_; }
  const Period& lifetime() const { return lifetime_; }
  const BothSides<Checkout>& trees() const { return trees_; }

  // The two sides, with their commits filled in.
  const BothSides<Side>& sides() const { return sides_; }

  // Each side runs `text` in its own twin of the current folder.
  BothSides<SideCommand> CommandsFor(const std::string& text) const;

  // Checks out one more commit, and gives its twin of the current folder.
  absl::StatusOr<std::string> Add(const std::string& commit);

  // Gives NEW's sources a later date than all that BASE has built. A build tool whose output both
  // sides share must then write it again, which gives that away.
  absl::Status RedateNew() const;

  // BASE's version of a file in the user's tree. Empty for a file elsewhere.
  std::string PathInBase(const std::string& path) const;

  // The sources that both sides have and that differ, from the root.
  const std::set<std::string>& edited() const { return edited_; }
  // As `edited`, with the sources that only one side has.
  std::vector<std::string> ChangedFiles() const;
  // The checkouts will be gone when a report is read, so this takes their folders off its paths.
  void NameFromRoot(profile::Explanation& explanation) const;
  // `path` is from the root.
  std::string FromCurrentFolder(const std::string& path) const;
  // What git neither tracks nor ignores in the user's tree, from the current folder.
  std::vector<std::string> UntrackedFiles() const;

  // What the user's tree has and the checkouts lack, which may be why a build fails.
  std::string DescribeWhatIsLeftOut() const;

 private:
  Checkouts(std::string users_tree, std::unique_ptr<TemporaryFolder> folder)
      : users_(std::move(users_tree)), folder_(std::move(folder)) {}

  absl::StatusOr<std::vector<std::string>> FindTargets(const std::string& base_ref) const;
  absl::Status ChooseCommits(const std::string& base_ref);
  absl::Status CheckOut(const Git& source, const std::string& commit, const std::string& tree,
                        bool with_changes);
  absl::Status CheckOutSubmodules(const Git& source, const std::string& tree, bool with_changes);

  const Git users_;
  const std::unique_ptr<TemporaryFolder> folder_;
  std::string subfolder_;  // The current folder from the top of the tree, with its last slash.
  BothSides<Side> sides_;
  BothSides<Checkout> trees_;
  std::set<std::string> edited_;
  const Period lifetime_ = Period::Begin();
  std::vector<std::pair<Git, std::string>> worktrees_;  // Each worktree's repository and path.
  std::vector<std::string> empty_submodules_;
};

// The regular files in and below a folder, as paths from it. Links are not followed.
std::set<std::string> FilesBelow(const std::string& folder);

bool HaveSameContents(const std::string& one, const std::string& other);

}  // namespace xla_dev::gate

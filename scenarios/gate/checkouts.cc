#include "scenarios/gate/checkouts.h"

#include <unistd.h>

#include <filesystem>
#include <ranges>

#include "reports/model/context.h"
#include "reports/model/document.h"
#include "system/stop_signal.h"
#include "system/subprocess.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<std::vector<std::string>> ListFromGit(const Git& git,
                                                     std::vector<std::string> arguments) {
  arguments.emplace_back("-z");
  XLA_DEV_ASSIGN_OR_RETURN(const std::string out, git.Run(arguments));
  std::vector<std::string> entries = Split(out, '\0');
  std::erase(entries, "");
  return entries;
}

// Tracked files that differ from HEAD, and submodules that have such files or another commit.
absl::StatusOr<std::vector<std::string>> ChangedPaths(const Git& git) {
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<std::string> paths,
                           ListFromGit(git, {"status", "--porcelain", "--untracked-files=no",
                                             "--no-renames", "--ignore-submodules=untracked"}));
  for (std::string& path : paths) path.erase(0, std::string_view("XY ").size());
  return paths;
}

absl::Status CopyChanges(const Git& source, const fs::path& tree) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<std::string> paths, ChangedPaths(source));
  std::error_code error;
  // All are removed first, because a file may have taken the place of a folder.
  for (const std::string& path : paths) fs::remove_all(tree / path, error);
  for (const std::string& path : paths) {
    const fs::path from = fs::path(source.folder()) / path;
    const fs::file_status status = fs::symlink_status(from, error);
    if (!fs::is_regular_file(status) && !fs::is_symlink(status)) continue;
    fs::create_directories((tree / path).parent_path(), error);
    fs::copy(from, tree / path, fs::copy_options::copy_symlinks, error);
    if (error) return Aborted("cannot copy {}: {}", Quote(path), error.message());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Checkouts>> Checkouts::Create(const std::string& base_ref) {
  const Git here(".");
  XLA_DEV_ASSIGN_OR_RETURN(std::string top, here.Run({"rev-parse", "--show-toplevel"}));
  XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<TemporaryFolder> folder, TemporaryFolder::Create());
  std::unique_ptr<Checkouts> made(new Checkouts(std::move(top), std::move(folder)));
  XLA_DEV_ASSIGN_OR_RETURN(made->subfolder_, here.Run({"rev-parse", "--show-prefix"}));
  XLA_DEV_RETURN_IF_ERROR(made->ChooseCommits(base_ref));
  XLA_DEV_RETURN_IF_ERROR(made->CheckOut(made->users_, made->sides_.base.commit, made->base_tree(),
                                         /*with_changes=*/false));
  XLA_DEV_RETURN_IF_ERROR(made->CheckOut(made->users_, made->sides_.candidate.commit,
                                         made->candidate_tree(), /*with_changes=*/true));
  for (const std::string& tree : {made->base_tree(), made->candidate_tree()}) {
    std::error_code ignored;  // The current folder may be one that git does not track.
    fs::create_directories(fs::path(tree) / made->subfolder_, ignored);
  }
  return made;
}

Checkouts::~Checkouts() {
  for (const auto& [repository, tree] : std::views::reverse(worktrees_)) {
    // The files go first: git would have only seconds for them after a signal.
    std::error_code ignored;
    fs::remove_all(tree, ignored);
    repository.Run({"worktree", "remove", "--force", "--force", tree}).IgnoreError();
  }
}

absl::Status Checkouts::ChooseCommits(const std::string& base_ref) {
  if (users_.IsShallow()) {
    return InvalidArgument("this is a shallow clone, which may lack the merge base. {}",
                           kHowToDeepen);
  }
  // A CI job's clone has no branches of its own.
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<std::string> hashes,
                           users_.Resolve({"HEAD", base_ref, "origin/" + base_ref}));
  const std::string& head = hashes[0];
  const std::string& target = hashes[1].empty() ? hashes[2] : hashes[1];
  if (target.empty()) {
    return InvalidArgument("this repository has no branch, tag or commit {}; fetch it first",
                           Quote(base_ref));
  }
  const absl::StatusOr<std::string> base = users_.Run({"merge-base", target, head});
  if (!base.ok()) return InvalidArgument("HEAD and {} have no commit in common", Quote(base_ref));
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<std::string> changes, ChangedPaths(users_));
  if (*base == head && changes.empty()) {
    return InvalidArgument(
        "there is nothing to compare: {} already has HEAD, {}, and no tracked file has changed. To "
        "gate the last commit, give HEAD~",
        Quote(base_ref), ShortCommit(head));
  }
  sides_ = {{.commit = *base,
             .commit_note = base->starts_with(base_ref) ? "" : "the merge base with " + base_ref},
            {.commit = head, .commit_note = changes.empty() ? "" : "with uncommitted changes"}};
  return absl::OkStatus();
}

absl::Status Checkouts::CheckOut(const Git& source, const std::string& commit,
                                 const std::string& tree, bool with_changes) {
  if (StopSignal() != 0) return absl::CancelledError();
  worktrees_.emplace_back(source, tree);
  XLA_DEV_RETURN_IF_ERROR(source.Run({"worktree", "add", "--detach", tree, commit}).status());
  if (with_changes) XLA_DEV_RETURN_IF_ERROR(CopyChanges(source, tree));
  return CheckOutSubmodules(source, tree, with_changes);
}

// They come from the user's own, which needs no network and no password.
absl::Status Checkouts::CheckOutSubmodules(const Git& source, const std::string& tree,
                                           bool with_changes) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<std::string> entries,
                           ListFromGit(with_changes ? source : Git(tree), {"ls-files", "--stage"}));
  for (const std::string& entry : entries) {  // "MODE HASH STAGE\tPATH".
    if (!entry.starts_with("160000 ")) continue;
    const std::string path = entry.substr(entry.find('\t') + 1);
    const std::string commit = with_changes ? "HEAD" : Split(entry, ' ')[1];
    const Git users_own(fs::path(source.folder()) / path);
    std::error_code ignored;
    const bool is_there = fs::exists(users_own.folder() + "/.git", ignored);
    if (is_there && users_own.Run({"cat-file", "-e", commit}).ok()) {
      XLA_DEV_RETURN_IF_ERROR(CheckOut(users_own, commit, fs::path(tree) / path, with_changes));
    } else if (with_changes) {
      empty_submodules_.push_back(path);
    } else if (!fs::is_empty(users_own.folder(), ignored)) {
      // Unlike --init, this setting writes nothing to the user's configuration.
      XLA_DEV_RETURN_IF_ERROR(Annotate(
          Git(tree)
              .Run({"-c", "submodule.active=.", "submodule", "update", "--recursive", "--", path})
              .status(),
          "cannot fetch BASE's submodule " + Quote(path)));
    }
  }
  return absl::OkStatus();
}

BothSides<SideCommand> Checkouts::CommandsFor(const std::string& text) const {
  const auto in = [&](const char* name, const Side& side, const std::string& tree) {
    return SideCommand{fmt::format("{} in {} ({})", Quote(text), name, ShortCommit(side.commit)),
                       text, fs::path(tree) / subfolder_, tree, users_.folder()};
  };
  return {in("BASE", sides_.base, base_tree()), in("NEW", sides_.candidate, candidate_tree())};
}

std::string Checkouts::PathInBase(const std::string& path) const {
  std::error_code ignored;
  const fs::path inside = fs::relative(path, users_.folder(), ignored);
  return inside.empty() || *inside.begin() == ".." ? "" : base_tree() / inside;
}

std::string Checkouts::DescribeWhatIsLeftOut() const {
  const std::vector<std::string> untracked =
      ListFromGit(users_, {"ls-files", "--others", "--exclude-standard", "--directory"})
          .value_or(std::vector<std::string>());
  std::string text;
  if (!untracked.empty())
    text += fmt::format(". The sides have no untracked files, such as {}", NameFirstFew(untracked));
  if (!empty_submodules_.empty()) {
    text += fmt::format(". These submodules are empty, as they are in your tree: {}",
                        NameFirstFew(empty_submodules_));
  }
  return text;
}

absl::Status Build(const SideCommand& command) {
  const Orphans orphans;
  XLA_DEV_ASSIGN_OR_RETURN(
      std::unique_ptr<Subprocess> shell,
      Subprocess::StartCaptured(
          "/bin/sh", {"sh", "-ec", command.text},
          {.out = STDERR_FILENO, .errors = STDERR_FILENO, .folder = command.folder}));
  std::optional<ProcessEnding> ending;
  while (!ending && StopSignal() == 0) ending = shell->Wait(50 * kMillisecond);
  shell.reset();
  orphans.KillAll();
  if (!ending) return absl::CancelledError();
  if (ending->ToStatus().ok()) return absl::OkStatus();
  return Aborted("the build failed: {} {}, and its output is above", command.role,
                 Message(ending->ToStatus()));
}

}  // namespace xla_dev::gate

#include "scenarios/gate/checkouts.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <limits>
#include <ranges>
#include <thread>

#include "reports/model/context.h"
#include "reports/model/document.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

namespace fs = std::filesystem;

Nanos ToNanos(const timespec& date) { return date.tv_sec * kSecond + date.tv_nsec; }

Nanos ReadClock(clockid_t clock) {
  timespec date{};
  clock_gettime(clock, &date);
  return ToNanos(date);
}

// Files are dated by a clock that lags by up to a tick. This returns a date that is later than that
// of any file so far, and no later than that of any file to come.
Nanos DateBetweenFiles() {
  const Nanos now = ReadClock(CLOCK_REALTIME);
  while (ReadClock(CLOCK_REALTIME_COARSE) <= now)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return now + 1;
}

// Tracked files that differ from HEAD, and submodules that have such files or another commit.
absl::StatusOr<std::vector<std::string>> ChangedPaths(const Git& git) {
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<std::string> paths,
                           git.List({"status", "--porcelain", "--untracked-files=no",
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

Period Period::Begin() { return {DateBetweenFiles(), std::numeric_limits<Nanos>::max()}; }

void Period::End() { end = DateBetweenFiles(); }

bool Period::BeganBy(const timespec& date) const { return start <= ToNanos(date); }

bool Period::Contains(const timespec& date) const { return BeganBy(date) && ToNanos(date) < end; }

absl::StatusOr<std::unique_ptr<Checkouts>> Checkouts::Create(const std::string& base_ref,
                                                             const std::string& new_commit) {
  const Git here(".");
  XLA_DEV_ASSIGN_OR_RETURN(std::string top, here.Run({"rev-parse", "--show-toplevel"}));
  XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<TemporaryFolder> folder, TemporaryFolder::Create());
  std::unique_ptr<Checkouts> made(new Checkouts(std::move(top), std::move(folder)));
  XLA_DEV_ASSIGN_OR_RETURN(made->subfolder_, here.Run({"rev-parse", "--show-prefix"}));
  made->sides_ = {{.commit = base_ref}, {.commit = new_commit}};
  if (new_commit.empty()) XLA_DEV_RETURN_IF_ERROR(made->ChooseCommits(base_ref));
  auto& [base, candidate] = made->trees_;
  std::error_code ignored;
  // Both paths have one length, since a program's layout in memory can depend on that.
  base.root = fs::weakly_canonical(made->folder_->PathOf("old"), ignored);
  candidate.root = fs::weakly_canonical(made->folder_->PathOf("new"), ignored);
  XLA_DEV_RETURN_IF_ERROR(made->CheckOut(made->users_, made->sides_.base.commit, base.root,
                                         /*with_changes=*/false));
  XLA_DEV_RETURN_IF_ERROR(made->CheckOut(made->users_, made->sides_.candidate.commit,
                                         candidate.root, /*with_changes=*/new_commit.empty()));
  for (Checkout* tree : {&base, &candidate}) {
    tree->sources = FilesBelow(tree->root);
    // The current folder may be one that git does not track.
    fs::create_directories(fs::path(tree->root) / made->subfolder_, ignored);
  }
  for (const std::string& path : candidate.sources) {
    if (base.sources.contains(path) &&
        !HaveSameContents(fs::path(base.root) / path, fs::path(candidate.root) / path))
      made->edited_.insert(path);
  }
  return made;
}

Checkouts::~Checkouts() {
  for (const auto& [repository, tree] : std::views::reverse(worktrees_)) {
    // The files go first: git would have only seconds for them after a signal.
    RemoveFolder(tree);
    repository.Run({"worktree", "remove", "--force", "--force", tree}).IgnoreError();
  }
}

// The commit of the ref, and for a branch those of its remote twins, since either may be behind.
absl::StatusOr<std::vector<std::string>> Checkouts::FindTargets(const std::string& base_ref) const {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<std::string> local,
                           users_.Resolve({base_ref, "refs/heads/" + base_ref}));
  const bool is_branch = !local[1].empty() && base_ref.find_first_of("~^@") == std::string::npos;
  if (!local[0].empty() && !is_branch) return std::vector{local[0]};
  // A CI job's clone has no branches of its own.
  std::vector<std::string> names = {base_ref, "origin/" + base_ref, "upstream/" + base_ref};
  if (is_branch)
    names.push_back(users_.Run({"rev-parse", base_ref + "@{upstream}"}).value_or(base_ref));
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<std::string> targets, users_.Resolve(names));
  std::erase(targets, "");
  if (!targets.empty()) return targets;
  return InvalidArgument("this repository has no branch, tag or commit {}; fetch it first",
                         Quote(base_ref));
}

absl::Status Checkouts::ChooseCommits(const std::string& base_ref) {
  if (users_.IsShallow()) {
    return InvalidArgument("this is a shallow clone, which may lack the merge base. {}",
                           kHowToDeepen);
  }
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<std::string> words, FindTargets(base_ref));
  XLA_DEV_ASSIGN_OR_RETURN(const std::string head, users_.Run({"rev-parse", "--verify", "HEAD"}));
  words.insert(words.begin(), {"merge-base", head});  // Of several targets, git takes the latest.
  const absl::StatusOr<std::string> base = users_.Run(words);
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
  XLA_DEV_RETURN_IF_ERROR(
      source.Run({"worktree", "add", "--detach", "--no-checkout", tree, commit}).status());
  XLA_DEV_ASSIGN_OR_RETURN(const Git files, source.WithFilesOf(tree));
  XLA_DEV_RETURN_IF_ERROR(
      files
          .Run({"-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "read-tree", "-u",
                "--reset", "--no-recurse-submodules", commit})
          .status());
  if (with_changes) XLA_DEV_RETURN_IF_ERROR(CopyChanges(source, tree));
  return CheckOutSubmodules(source, tree, with_changes);
}

// Submodules are checked out from the user's own copies, which needs no network and no password.
absl::Status Checkouts::CheckOutSubmodules(const Git& source, const std::string& tree,
                                           bool with_changes) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<std::string> entries,
                           (with_changes ? source : Git(tree)).List({"ls-files", "--stage"}));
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
                       text, (fs::path(tree) / subfolder_).parent_path()};
  };
  return {in("BASE", sides_.base, trees_.base.root),
          in("NEW", sides_.candidate, trees_.candidate.root)};
}

absl::StatusOr<std::string> Checkouts::Add(const std::string& commit) {
  const fs::path tree =
      fs::path(trees_.base.root).parent_path() / fmt::format("{:03x}", worktrees_.size());
  XLA_DEV_RETURN_IF_ERROR(CheckOut(users_, commit, tree, /*with_changes=*/false));
  std::error_code ignored;
  fs::create_directories(tree / subfolder_, ignored);
  return (tree / subfolder_).parent_path().string();
}

std::vector<std::string> Checkouts::ChangedFiles() const {
  std::vector<std::string> files(edited_.begin(), edited_.end());
  std::ranges::set_symmetric_difference(trees_.base.sources, trees_.candidate.sources,
                                        std::back_inserter(files));
  return files;
}

void Checkouts::NameFromRoot(profile::Explanation& explanation) const {
  const std::string above = fs::path(trees_.base.root).parent_path().string() + "/";
  for (profile::Reason& reason : explanation) {
    std::string& file = reason.source.file;
    if (file.starts_with(above)) file.erase(0, file.find('/', above.size()) + 1);
  }
}

absl::Status Checkouts::RedateNew() const {
  const Checkout& tree = trees_.candidate;
  const fs::file_time_type now = fs::file_time_type::clock::now();
  std::error_code ignored;
  for (const std::string& path : tree.sources)
    fs::last_write_time(fs::path(tree.root) / path, now, ignored);
  // Without a fresh index, a build that asks git would find every file changed.
  XLA_DEV_ASSIGN_OR_RETURN(const Git files, users_.WithFilesOf(tree.root));
  files.Run({"-c", "core.splitIndex=false", "update-index", "-q", "--refresh"}).IgnoreError();
  return absl::OkStatus();
}

std::string Checkouts::PathInBase(const std::string& path) const {
  std::error_code ignored;
  const fs::path inside = fs::relative(path, users_.folder(), ignored);
  return inside.empty() || *inside.begin() == ".." ? "" : trees_.base.root / inside;
}

std::string Checkouts::FromCurrentFolder(const std::string& path) const {
  return fs::path("/" + path).lexically_relative("/" + subfolder_);
}

std::vector<std::string> Checkouts::UntrackedFiles() const {
  std::vector<std::string> paths = users_
                                       .List({"ls-files", "--others", "--exclude-standard",
                                              "--directory", "--no-empty-directory"})
                                       .value_or(std::vector<std::string>());
  for (std::string& path : paths) path = FromCurrentFolder(path);
  return paths;
}

std::string Checkouts::DescribeWhatIsLeftOut() const {
  const std::vector<std::string> untracked = UntrackedFiles();
  std::string text;
  if (!untracked.empty())
    text += fmt::format(". The two checkouts lack the files that git does not track, such as {}",
                        NameFirstFew(untracked));
  if (!empty_submodules_.empty()) {
    text += fmt::format(". These submodules are empty, as they are in your tree: {}",
                        NameFirstFew(empty_submodules_));
  }
  return text;
}

std::set<std::string> FilesBelow(const std::string& folder) {
  std::set<std::string> files;
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    if (fs::is_regular_file(entry->symlink_status(ignored)) && entry->path().filename() != ".git")
      files.insert(entry->path().lexically_relative(folder));
  }
  return files;
}

bool HaveSameContents(const std::string& one, const std::string& other) {
  std::error_code ignored;
  if (!fs::is_regular_file(one, ignored) ||
      fs::file_size(one, ignored) != fs::file_size(other, ignored))
    return false;
  std::array files = {std::ifstream(one, std::ios::binary), std::ifstream(other, std::ios::binary)};
  return files[0] && files[1] &&
         std::equal(std::istreambuf_iterator(files[0]), {}, std::istreambuf_iterator(files[1]));
}

}  // namespace xla_dev::gate

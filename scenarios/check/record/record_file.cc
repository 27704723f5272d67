#include "scenarios/check/record/record_file.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "system/checksum.h"
#include "system/output_file.h"
#include "system/running_clock.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// Tells one --sysroot from another. A tree that was made afresh in the same place is another's.
std::string SuffixOfRoot(const std::string& root) {
  if (root.empty()) return "";
  struct statx tree{};
  statx(AT_FDCWD, root.c_str(), 0, STATX_BTIME | STATX_INO, &tree);
  const std::string key =
      fmt::format("{} {} {}.{}", root, tree.stx_ino, tree.stx_btime.tv_sec, tree.stx_btime.tv_nsec);
  return fmt::format("-{:08x}", Checksum(key));
}

std::string DefaultRecordPath(const std::string& suffix) {
  const char* const chosen = std::getenv("XDG_STATE_HOME");
  if (geteuid() == 0 && (chosen == nullptr || *chosen == '\0'))
    return fmt::format("/var/lib/xla-dev/record{}.json", suffix);
  // All nodes may share the user's home.
  return fmt::format("{}/xla-dev/record-{}{}.json", g_get_user_state_dir(), g_get_host_name(),
                     suffix);
}

// Whether a user other than root and this one owns or may write what is at `path`.
bool IsOpenToOthers(const std::string& path) {
  struct stat link{};
  struct stat target{};
  if (lstat(path.c_str(), &link) != 0) return false;
  const auto is_foreign = [](uid_t owner) { return owner != 0 && owner != geteuid(); };
  if (stat(path.c_str(), &target) != 0) return is_foreign(link.st_uid);
  return is_foreign(link.st_uid) || is_foreign(target.st_uid) || (target.st_mode & S_IWOTH) != 0 ||
         ((target.st_mode & S_IWGRP) != 0 && target.st_gid != getegid());
}

std::string FolderOf(const std::string& path) { return std::filesystem::path(path).parent_path(); }

absl::StatusOr<NodeRecord> ReadRecord(const std::string& path) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, 64 * kMiB));
  absl::StatusOr<NodeRecord> record = ParseRecord(text);
  if (!record.ok()) return DataLoss("{} {}", Printable(path), Message(record.status()));
  return record;
}

}  // namespace

RecordFile::RecordFile(const std::optional<std::string>& path, const std::string& root)
    : path_(path ? *path : DefaultRecordPath(SuffixOfRoot(root))),
      earlier_path_(
          path ? "" : fmt::format("/tmp/xla-dev-{}/counters{}", geteuid(), SuffixOfRoot(root))) {}

absl::StatusOr<NodeRecord> RecordFile::Load() const {
  if (!is_kept()) return NodeRecord();
  const bool is_default = !earlier_path_.empty();
  if (is_default && IsOpenToOthers(FolderOf(path_)))
    return PermissionDenied("another user can write in {}", Printable(FolderOf(path_)));
  struct stat about{};
  if (stat(path_.c_str(), &about) != 0) {
    if (errno != ENOENT)
      return InvalidArgument("cannot read {}: {}", Printable(path_), ErrnoText(errno));
    // The earlier file counts only until the first record has been saved.
    const bool has_earlier =
        is_default && !HasContentsToLose(LockPath()) && HasContentsToLose(earlier_path_) &&
        !IsOpenToOthers(FolderOf(earlier_path_)) && !IsOpenToOthers(earlier_path_);
    return has_earlier ? ReadRecord(earlier_path_).value_or(NodeRecord()) : NodeRecord();
  }
  if (!S_ISREG(about.st_mode)) return InvalidArgument("{} is not a file", Printable(path_));
  if (IsOpenToOthers(path_)) return DataLoss("another user can write {}", Printable(path_));
  // An empty file is a new one, as from mktemp, unless a record has been saved in it.
  if (about.st_size == 0 && !HasContentsToLose(LockPath())) return NodeRecord();
  return ReadRecord(path_);
}

absl::Status RecordFile::Lock() {
  if (!is_kept()) return absl::OkStatus();
  const std::string folder = FolderOf(path_);
  if (!folder.empty() && g_mkdir_with_parents(folder.c_str(), 0755) != 0)
    return InvalidArgument("cannot make {}: {}", Printable(folder), ErrnoText(errno));
  const std::string path = LockPath();
  if (IsOpenToOthers(path)) return PermissionDenied("another user can write {}", Printable(path));
  // Others may not even read it, or they could hold the lock.
  lock_ = UniqueFd(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!lock_.valid())
    return InvalidArgument("cannot write {}: {}", Printable(path), ErrnoText(errno));
  for (const Nanos deadline = RunningTime() + 5 * kSecond;
       flock(lock_.get(), LOCK_EX | LOCK_NB) != 0;) {
    if (errno != EWOULDBLOCK || RunningTime() > deadline)
      return Unavailable("cannot lock {}: {}", Printable(path),
                         errno == EWOULDBLOCK ? "another process holds it" : ErrnoText(errno));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return absl::OkStatus();
}

absl::Status RecordFile::Save(const NodeRecord& record) const {
  if (!is_kept()) return absl::OkStatus();
  const mode_t mask = umask(S_IWGRP | S_IWOTH);
  umask(mask | S_IWGRP | S_IWOTH);
  const absl::Status status = ReplaceFile(path_, RenderRecord(record));
  umask(mask);
  XLA_DEV_RETURN_IF_ERROR(status);
  return WriteAll(lock_.get(), "A record has been saved.\n");
}

absl::Status RecordFile::SetAside() const {
  std::string aside = path_ + ".damaged";
  for (int number = 2; access(aside.c_str(), F_OK) == 0; ++number)
    aside = fmt::format("{}.damaged-{}", path_, number);
  if (rename(path_.c_str(), aside.c_str()) == 0) return absl::OkStatus();
  return InvalidArgument("cannot rename {}: {}", Printable(path_), ErrnoText(errno));
}

std::string RecordFile::LockPath() const { return FollowLinks(path_).string() + ".lock"; }

}  // namespace xla_dev::check

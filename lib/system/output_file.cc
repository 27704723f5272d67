#include "system/output_file.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>

#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;

absl::Status FromErrno(int error = errno) { return InvalidArgument("{}", ErrnoText(error)); }

// The entry of some /proc/PID/fd that `path` leads through, as /dev/stdout does.
std::optional<fs::path> DescriptorLinkOf(fs::path path) {
  std::error_code error;
  for (int i = 0; i < kMostLinks && fs::is_symlink(path, error); ++i) {
    const fs::path folder = fs::canonical(fs::absolute(path, error).parent_path(), error);
    if (folder.string().starts_with("/proc/") && folder.filename() == "fd")
      return folder / path.filename();
    path = folder / fs::read_symlink(path, error);
  }
  return std::nullopt;
}

// The descriptor by which this process has `path` open as a stream.
std::optional<int> OwnDescriptorOf(const std::string& path) {
  const std::optional<fs::path> link = DescriptorLinkOf(path);
  std::error_code ignored;
  if (link && fs::equivalent(link->parent_path(), "/proc/self/fd", ignored))
    return static_cast<int>(ToNumber(link->filename().string()));
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (IsOpenAs(path, fd)) return fd;
  }
  return std::nullopt;
}

enum class Mode : uint8_t { kProbe, kWrite };

absl::Status WriteThroughTemporary(const fs::path& path, std::string_view contents, Mode mode) {
  if (mode == Mode::kProbe) {
    std::string temporary = path.string() + ".XXXXXX";  // As GLib names it.
    const UniqueFd file(mkostemp(temporary.data(), O_CLOEXEC));
    if (!file.valid()) return FromErrno();
    unlink(temporary.c_str());
    return WriteAll(file.get(), contents);
  }
  struct stat old{};
  const bool replaces = stat(path.c_str(), &old) == 0;
  g_autoptr(GError) error = nullptr;
  const auto flags =
      GFileSetContentsFlags(G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
  if (!g_file_set_contents_full(path.c_str(), contents.data(), std::ssize(contents), flags,
                                replaces ? static_cast<int>(old.st_mode & 0777) : 0666, &error)) {
    // Only the cause is kept from GLib's message, which also names the temporary file.
    return InvalidArgument("{}", Trim(Split(error->message, ':').back()));
  }
  if (replaces) chmod(path.c_str(), old.st_mode);  // The umask may have taken permissions away.
  return absl::OkStatus();
}

absl::Status Write(const std::string& path, std::string_view contents, Mode mode) {
  if (path.empty()) return FromErrno(ENOENT);
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (!exists && errno != ENOENT) return FromErrno();
  if (exists && S_ISDIR(existing.st_mode)) return FromErrno(EISDIR);
  if (const std::optional<int> fd = OwnDescriptorOf(path)) {
    if ((fcntl(*fd, F_GETFL) & O_ACCMODE) == O_RDONLY) return FromErrno(EBADF);
    return mode == Mode::kProbe ? absl::OkStatus() : WriteAll(*fd, contents);
  }
  if (exists && access(path.c_str(), W_OK) != 0) return FromErrno();
  if (!exists || (S_ISREG(existing.st_mode) && !DescriptorLinkOf(path))) {
    return WriteThroughTemporary(FollowLinks(path), contents, mode);
  }
  if (mode == Mode::kProbe) return absl::OkStatus();
  const UniqueFd special(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  return special.valid() ? WriteAll(special.get(), contents) : FromErrno();
}

}  // namespace

fs::path FollowLinks(fs::path path) {
  std::error_code error;
  for (int i = 0; i < kMostLinks && fs::is_symlink(path, error); ++i) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

bool IsOpenAs(const std::string& path, int fd) {
  struct stat named{};
  struct stat open{};
  return stat(path.c_str(), &named) == 0 && fstat(fd, &open) == 0 && named.st_dev == open.st_dev &&
         named.st_ino == open.st_ino;
}

bool IsOpenStream(const std::string& path) {
  return DescriptorLinkOf(path) || OwnDescriptorOf(path);
}

bool HasContentsToLose(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && !fs::is_empty(path, ignored) && !IsOpenStream(path);
}

absl::Status CheckWritable(const std::string& path) {
  // Writing a byte finds a full disk too.
  return Annotate(Write(path, "\n", Mode::kProbe), "cannot write " + Quote(path));
}

absl::Status ReplaceFile(const std::string& path, std::string_view contents) {
  return Annotate(Write(path, contents, Mode::kWrite), "cannot write " + Quote(path));
}

StagedFiles::~StagedFiles() {
  std::error_code ignored;
  for (const auto& [staged, target] : moves_) fs::remove(staged, ignored);
}

std::string StagedFiles::Stage(const std::string& path) {
  std::error_code ignored;
  if (IsOpenStream(path) || fs::is_other(path, ignored)) return path;
  const fs::path target = FollowLinks(path);
  const std::string name = fmt::format(".{}.{}", target.filename().string(), getpid());
  return moves_.emplace_back(target.parent_path() / name, target).first;
}

absl::Status StagedFiles::Commit() {
  for (const auto& [staged, target] : moves_) {
    if (struct stat old{}; stat(target.c_str(), &old) == 0) chmod(staged.c_str(), old.st_mode);
    if (rename(staged.c_str(), target.c_str()) != 0)
      return Annotate(FromErrno(), "cannot write " + Quote(target.string()));
  }
  moves_.clear();
  return absl::OkStatus();
}

absl::Status AppendToFile(const std::string& path, std::string_view contents) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  return Annotate(file.valid() ? WriteAll(file.get(), contents) : FromErrno(),
                  "cannot write " + Quote(path));
}

absl::Status WriteAll(int fd, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t written = write(fd, contents.data(), contents.size());
    if (written < 0 && errno != EINTR) return FromErrno();
    if (written > 0) contents.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<TemporaryFolder>> TemporaryFolder::Create() {
  std::error_code error;
  std::string path = fs::absolute(fs::temp_directory_path(error) / "xla-dev-XXXXXX");
  if (error || mkdtemp(path.data()) == nullptr) {
    return Annotate(FromErrno(error ? error.value() : errno),
                    "cannot make a temporary folder (see TMPDIR)");
  }
  return std::unique_ptr<TemporaryFolder>(new TemporaryFolder(path));
}

TemporaryFolder::~TemporaryFolder() { RemoveFolder(path_); }

void RemoveFolder(const fs::path& folder) {
  std::error_code error;
  fs::remove_all(folder, error);
  if (!error) return;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (fs::is_directory(entry->symlink_status(error)))
      fs::permissions(*entry, fs::perms::owner_all, fs::perm_options::add, error);
  }
  fs::remove_all(folder, error);
}

}  // namespace xla_dev

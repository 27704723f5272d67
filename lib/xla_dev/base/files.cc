#include "xla_dev/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "xla_dev/base/clock.h"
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
    return std::stoi(link->filename());
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (IsOpenAs(path, fd)) return fd;
  }
  return std::nullopt;
}

enum class Mode : uint8_t { kProbe, kWrite };

absl::Status WriteThroughTemporary(const fs::path& path, std::string_view contents, Mode mode) {
  const fs::path temporary = path.parent_path() / fmt::format(".xla-dev-{}-{}", getpid(), Now());
  const UniqueFd file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file.valid()) return FromErrno();
  const absl::Cleanup remove = [&] { unlink(temporary.c_str()); };

  RETURN_IF_ERROR(WriteAll(file.get(), contents));
  if (mode == Mode::kProbe) return absl::OkStatus();
  if (struct stat old{}; stat(path.c_str(), &old) == 0) fchmod(file.get(), old.st_mode);
  if (fsync(file.get()) != 0 || rename(temporary.c_str(), path.c_str()) != 0) return FromErrno();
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

UniqueFd::UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}

UniqueFd& UniqueFd::operator=(UniqueFd&& other) noexcept {
  const UniqueFd old(std::exchange(fd_, std::exchange(other.fd_, -1)));
  return *this;
}

UniqueFd::~UniqueFd() {
  if (valid()) close(fd_);
}

std::string ReadSystemFile(const std::string& path) {
  std::ifstream file(path);
  std::string text;
  std::getline(file, text, '\0');
  return std::string(Trim(text));
}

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

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace xla_dev

#include "xla_dev/base/files.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <utility>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

absl::StatusOr<std::string> Read(const std::string& path, int64_t limit) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts{};
  if (!file.valid() || fstat(file.get(), &facts) != 0) {
    return InvalidArgument("{}", ErrnoText(errno));
  }
  absl::Status too_large = InvalidArgument("it is larger than the limit, {}", FormatBytes(limit));
  if (S_ISREG(facts.st_mode) && facts.st_size > limit) return too_large;

  std::string contents;
  contents.reserve(facts.st_size);
  std::array<char, 64 * kKiB> block{};
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return InvalidArgument("{}", ErrnoText(errno));
    if (std::ssize(contents) + count > limit) return too_large;
    contents.append(block.data(), count);
  }
  return contents;
}

std::string FromUtf16(std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) return bytes;
  std::string text(bytes.size() / 2 * 3, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  while (iconv(converter, &in, &in_left, &out, &out_left) == SIZE_MAX && in_left >= 2) {
    constexpr std::string_view kReplacement = "\uFFFD";  // For half of a surrogate pair.
    out = std::ranges::copy(kReplacement, out).out;
    out_left -= kReplacement.size();
    in += 2;
    in_left -= 2;
  }
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return text;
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

absl::StatusOr<std::string> ReadFile(const std::string& path, int64_t limit) {
  absl::StatusOr<std::string> contents = Read(path, limit);
  if (!contents.ok()) return Annotate(contents.status(), "cannot read " + Quote(path));
  return contents;
}

std::string DecodeText(std::string bytes) {
  if (bytes.starts_with("\xfe\xff") || bytes.starts_with("\xff\xfe")) {
    bytes = FromUtf16(std::move(bytes));
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  return bytes;
}

}  // namespace xla_dev

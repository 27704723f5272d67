#include "base/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "base/units.h"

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

void AppendUtf8(uint32_t code, std::string& text) {
  constexpr std::array<uint32_t, 4> kLead = {0, 0xc0, 0xe0, 0xf0};
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(kLead[more] | code >> 6 * more);
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

std::string FromUtf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> uint32_t {
    if (at + 1 >= bytes.size()) return 0;
    return static_cast<uint8_t>(bytes[at + (big_endian ? 0 : 1)]) << 8 |
           static_cast<uint8_t>(bytes[at + (big_endian ? 1 : 0)]);
  };
  constexpr uint32_t kReplacement = 0xfffd;
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if (code >> 10 == 0x36 && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    AppendUtf8(code >> 11 == 0x1b ? kReplacement : code, text);
  }
  return text;
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::string& path, int64_t limit) {
  absl::StatusOr<std::string> contents = Read(path, limit);
  if (!contents.ok()) return Annotate(contents.status(), "cannot read " + Quote(path));
  return contents;
}

std::string DecodeText(std::string bytes) {
  const bool big_endian = bytes.starts_with("\xfe\xff");
  if (big_endian || bytes.starts_with("\xff\xfe")) bytes = FromUtf16(bytes, big_endian);
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  return bytes;
}

}  // namespace xla_dev

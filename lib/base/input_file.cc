#include "base/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <functional>
#include <numeric>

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

// Of the well-formed character that `text` starts with, or 0.
size_t Utf8Length(std::string_view text) {
  const auto byte = [&](size_t at) {
    return at < text.size() ? static_cast<uint8_t>(text[at]) : 0;
  };
  if (byte(0) < 0x80) return 1;
  if (byte(0) < 0xc2 || byte(0) > 0xf4) return 0;
  const size_t length = byte(0) < 0xe0 ? 2 : byte(0) < 0xf0 ? 3 : 4;
  uint32_t code = byte(0) & 0x7f >> length;
  for (size_t at = 1; at < length; ++at) {
    if (byte(at) >> 6 != 2) return 0;
    code = code << 6 | (byte(at) & 0x3f);
  }
  const size_t shortest = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  return length == shortest && code >> 11 != 0x1b && code <= 0x10ffff ? length : 0;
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

std::string RepairUtf8(std::string text) {
  if (std::reduce(text.begin(), text.end(), 0, std::bit_or<>()) >> 7 == 0) return text;  // ASCII.
  std::string repaired;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t length = Utf8Length(rest);
    if (length == 0) AppendUtf8(static_cast<uint8_t>(rest.front()), repaired);
    repaired += rest.substr(0, length);
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  return repaired;
}

std::string DescribePosition(std::string_view text, size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1,
                     before.size() - before.rfind('\n'));
}

absl::StatusOr<FolderListing> ListFolder(const std::string& folder,
                                         const std::vector<std::string>& extensions, size_t limit) {
  FolderListing listing;
  std::error_code error;
  size_t seen = 0;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    if (++seen > limit) {
      return InvalidArgument("{} holds more than the limit, {} files", Quote(folder), limit);
    }
    std::error_code ignored;
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(ignored)) {
      const bool wanted =
          std::ranges::count(extensions, Lowercase(entry->path().extension().string())) > 0;
      (wanted ? listing.files : listing.others).push_back(entry->path());
    }
  }
  if (error) return InvalidArgument("cannot read {}: {}", Quote(folder), error.message());
  std::ranges::sort(listing.files);
  std::ranges::sort(listing.others);
  return listing;
}

}  // namespace xla_dev

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

// Text that users bring, as UTF-8.
namespace xla_dev {

// Unpacks gzip, and decodes by the byte-order mark. `limit` is for the unpacked size. An error is
// InvalidArgument, and does not name the file.
absl::StatusOr<std::string> ReadText(const std::string& path, int64_t limit);

// The first `count` bytes of a regular file, unpacked but not decoded.
absl::StatusOr<std::string> ReadStart(const std::string& path, size_t count);

// Puts U+FFFD in the place of each byte that is not UTF-8.
std::string RepairUtf8(std::string text);

// Escapes text for an element or an attribute of XML or HTML.
std::string EscapeMarkup(std::string_view text);

struct TextPosition {
  // The position at the end of `text`, which begins at this one.
  TextPosition After(std::string_view text) const;
  // "line 3, column 14".
  std::string ToString() const;

  size_t line = 1;
  size_t column = 1;
  bool in_untagged_log = false;  // Counted after a log's tags were taken off.
};

// The line and column of the byte at `offset`.
inline std::string DescribePosition(std::string_view text, size_t offset) {
  return TextPosition().After(text.substr(0, offset)).ToString();
}

}  // namespace xla_dev

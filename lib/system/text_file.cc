#include "system/text_file.h"

#include <glib.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/strings/str_replace.h>

#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

// zlib passes a file that is not compressed through as it is.
using GzipFile = std::unique_ptr<gzFile_s, decltype([](gzFile file) { gzclose(file); })>;

absl::Status WhyReadingEnded(const GzipFile& file) {
  int error = Z_OK;
  gzerror(file.get(), &error);
  if (error == Z_OK) return absl::OkStatus();
  if (error == Z_ERRNO) return InvalidArgument("{}", ErrnoText(errno));
  return InvalidArgument("its gzip data is {}", error == Z_BUF_ERROR ? "cut short" : "damaged");
}

absl::Status TooLarge(int64_t limit) {
  return InvalidArgument("it is larger than the limit, {}", FormatBytes(limit));
}

// Passes each unpacked block to `take`, and gives their total size.
absl::StatusOr<int64_t> ForEachBlock(const GzipFile& file, int64_t limit,
                                     absl::FunctionRef<void(std::string_view)> take) {
  std::vector<char> block(64 * kKiB);
  int64_t size = 0;
  for (int count = 0; (count = gzread(file.get(), block.data(), block.size())) > 0;) {
    size += count;
    if (size > limit) return TooLarge(limit);
    take({block.data(), static_cast<size_t>(count)});
  }
  XLA_DEV_RETURN_IF_ERROR(WhyReadingEnded(file));
  return size;
}

}  // namespace

absl::StatusOr<std::string> ReadText(const std::string& path, int64_t limit) {
  const GzipFile file(gzopen(path.c_str(), "rbe"));
  struct stat facts{};
  if (!file || stat(path.c_str(), &facts) != 0) return InvalidArgument("{}", ErrnoText(errno));
  int64_t size = S_ISREG(facts.st_mode) ? facts.st_size : 0;
  if (size > limit) return TooLarge(limit);
  if (size > 0 && gzdirect(file.get()) == 0) {
    // The size is counted first, so that a small file that unpacks past the limit takes no memory.
    XLA_DEV_ASSIGN_OR_RETURN(size, ForEachBlock(file, limit, [](std::string_view) {}));
    gzrewind(file.get());
  }
  std::string bytes;
  bytes.reserve(size);
  XLA_DEV_RETURN_IF_ERROR(
      ForEachBlock(file, limit, [&](std::string_view block) { bytes += block; }).status());
  return RepairUtf8(DecodeText(std::move(bytes)));
}

absl::StatusOr<std::string> ReadStart(const std::string& path, size_t count) {
  const GzipFile file(gzopen(path.c_str(), "rbe"));
  if (!file) return InvalidArgument("{}", ErrnoText(errno));
  std::string bytes(count, '\0');
  bytes.resize(std::max(gzread(file.get(), bytes.data(), count), 0));
  XLA_DEV_RETURN_IF_ERROR(WhyReadingEnded(file));
  return bytes;
}

std::string RepairUtf8(std::string text) {
  if (g_utf8_validate(text.data(), std::ssize(text), nullptr) != 0) return text;
  g_autofree char* repaired = g_utf8_make_valid(text.data(), std::ssize(text));
  return repaired;
}

std::string EscapeMarkup(std::string_view text) {
  // XML has no way at all to write control characters, U+FFFE or U+FFFF.
  const std::string allowed =
      absl::StrReplaceAll(RepairUtf8(Printable(text)), {{"\uFFFE", "?"}, {"\uFFFF", "?"}});
  g_autofree char* escaped = g_markup_escape_text(allowed.data(), std::ssize(allowed));
  return escaped;
}

TextPosition TextPosition::After(std::string_view text) const {
  TextPosition end = *this;
  size_t line_start = 0;
  for (size_t at = text.find('\n'); at != std::string_view::npos;
       at = text.find('\n', line_start)) {
    line_start = at + 1;
    ++end.line;
    end.column = 1;
  }
  end.column += text.size() - line_start;
  return end;
}

std::string TextPosition::ToString() const {
  return fmt::format("line {}, column {}{}", line, column,
                     in_untagged_log ? " of the log without its tags" : "");
}

}  // namespace xla_dev

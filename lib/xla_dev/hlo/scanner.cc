#include "xla_dev/hlo/scanner.h"

#include <algorithm>
#include <charconv>

#include <absl/strings/ascii.h>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::hlo {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool InWord(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '-' || c == '+';
}
bool Opens(char c) { return c == '(' || c == '[' || c == '{'; }
bool Closes(char c) { return c == ')' || c == ']' || c == '}'; }

}  // namespace

size_t Scanner::offset() {
  while (at_ < text_.size()) {
    const std::string_view rest = text_.substr(at_);
    if (absl::ascii_isspace(rest[0])) {
      ++at_;
    } else if (rest.starts_with("//")) {
      at_ += std::min(rest.find_first_of("\r\n"), rest.size());
    } else if (rest.starts_with("/*") && rest.find("*/", 2) != kNone) {
      at_ += rest.find("*/", 2) + 2;
    } else {
      break;
    }
  }
  return at_;
}

char Scanner::Peek() { return AtEnd() ? '\0' : text_[at_]; }

bool Scanner::Accept(std::string_view punctuation) {
  if (!text_.substr(offset()).starts_with(punctuation)) return false;
  at_ += punctuation.size();
  return true;
}

bool Scanner::AcceptWord(std::string_view word) {
  const size_t start = offset();
  if (!Touches('%') && Word() == word) return true;
  at_ = start;
  return false;
}

absl::Status Scanner::Expect(std::string_view punctuation) {
  return Accept(punctuation) ? absl::OkStatus() : Unexpected(Quote(punctuation));
}

std::string_view Scanner::Word() {
  size_t start = offset();
  if (Touches('%')) ++start;
  size_t end = start;
  while (end < text_.size() && InWord(text_[end])) ++end;
  if (end > start) at_ = end;
  return text_.substr(start, end - start);
}

absl::StatusOr<std::string_view> Scanner::ExpectWord(std::string_view what) {
  const std::string_view word = Word();
  if (word.empty()) return Unexpected(what);
  return word;
}

absl::StatusOr<int64_t> Scanner::Integer() {
  int64_t value = 0;
  const char* const start = text_.data() + offset();
  const auto [end, error] = std::from_chars(start, start + remaining(), value);
  if (error != std::errc()) return Unexpected("a whole number of at most 64 bits");
  at_ += end - start;
  return value;
}

absl::Status Scanner::List(std::string_view close, absl::FunctionRef<absl::Status()> item) {
  if (Accept(close)) return absl::OkStatus();
  do {
    XLA_DEV_RETURN_IF_ERROR(item());
  } while (Accept(","));
  return Accept(close) ? absl::OkStatus() : Unexpected("',' or " + Quote(close));
}

absl::StatusOr<Dimensions> Scanner::IntegerList() {
  XLA_DEV_RETURN_IF_ERROR(Expect("{"));
  Dimensions list;
  XLA_DEV_RETURN_IF_ERROR(List("}", [&]() -> absl::Status {
    XLA_DEV_ASSIGN_OR_RETURN(list.emplace_back(), Integer());
    return absl::OkStatus();
  }));
  return list;
}

absl::Status Scanner::SkipString() {
  const size_t start = at_;
  for (++at_; at_ < text_.size() && text_[at_] != '"'; ++at_) {
    if (text_[at_] == '\\') ++at_;
  }
  if (at_++ < text_.size()) return absl::OkStatus();
  at_ = start;
  return ErrorAt(start, "this string never ends");
}

absl::Status Scanner::SkipGroup() {
  const size_t start = offset();
  size_t depth = 0;
  do {
    const char c = Peek();
    // A comment that is still there has no end.
    if (AtEnd() || text_.substr(at_).starts_with("/*")) {
      return ErrorAt(start, "this bracket is never closed");
    }
    if (c == '"') {
      XLA_DEV_RETURN_IF_ERROR(SkipString());
      continue;
    }
    depth += Opens(c) ? 1 : Closes(c) ? -1 : 0;
    ++at_;
  } while (depth > 0);
  return absl::OkStatus();
}

absl::Status Scanner::SkipValue() {
  const size_t start = offset();
  while (at_ < text_.size() && text_[at_] != ',' && !Closes(text_[at_])) {
    const size_t here = at_;
    if (offset() > here && !Opens(Peek())) break;  // Only a bracket goes on after a space.
    if (Opens(text_[at_])) {
      XLA_DEV_RETURN_IF_ERROR(SkipGroup());
    } else if (text_[at_] == '"') {
      XLA_DEV_RETURN_IF_ERROR(SkipString());
    } else if (text_.substr(at_).starts_with("/*")) {
      return ErrorAt(at_, "this comment never ends");
    } else {
      ++at_;
    }
  }
  return at_ > start ? absl::OkStatus() : Unexpected("a value");
}

std::string Scanner::Locate(size_t offset) const {
  const std::string_view before = text_.substr(0, offset);
  return fmt::format("{}:{}:{}", Printable(file_name_), std::ranges::count(before, '\n') + 1,
                     offset - before.rfind('\n'));
}

absl::Status Scanner::ErrorAt(size_t offset, std::string_view message) const {
  constexpr size_t kContext = 70;  // A constant's line can be megabytes long.
  const size_t line = text_.substr(0, offset).rfind('\n') + 1;
  const size_t start = std::max(line, offset - std::min(offset, kContext));
  const size_t end = std::min(text_.find_first_of("\r\n", offset), offset + kContext);
  std::string shown(text_.substr(start, end - start));
  std::ranges::replace(shown, '\t', ' ');
  return InvalidArgument("{}: {}\n  {}\n  {}^", Locate(offset), message, Printable(shown),
                         std::string(offset - start, ' '));
}

absl::Status Scanner::Unexpected(std::string_view what) {
  const size_t start = offset();
  if (AtEnd()) {
    const size_t last = text_.find_last_not_of(" \t\r\n") + 1;
    return ErrorAt(last, fmt::format("expected {}, but the text ends here", what));
  }
  if (Accept("/*")) return ErrorAt(start, "this comment never ends");
  const std::string_view word = Word();
  const bool ascii = absl::ascii_isprint(text_[start]);
  const std::string found =
      !word.empty() ? Quote(word)
      : ascii       ? Quote(text_.substr(start, 1))
                    : fmt::format("the byte {:#04x}", static_cast<uint8_t>(text_[start]));
  return ErrorAt(start, fmt::format("expected {}, found {}", what, found));
}

}  // namespace xla_dev::hlo

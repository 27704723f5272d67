#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "xla_dev/shape/layout.h"

namespace xla_dev::hlo {

// A place in HLO text. Everything that reads first passes over white space and comments.
class Scanner {
 public:
  Scanner(std::string_view text, std::string_view file_name) : text_(text), file_name_(file_name) {}

  // Of what comes next.
  size_t offset();
  void Rewind(size_t offset) { at_ = offset; }
  std::string_view Since(size_t offset) const { return text_.substr(offset, at_ - offset); }
  size_t remaining() const { return text_.size() - at_; }
  bool AtEnd() { return offset() == text_.size(); }

  // '\0' at the end.
  char Peek();
  // Whether `c` follows with nothing in between.
  bool Touches(char c) const { return at_ < text_.size() && text_[at_] == c; }

  bool Accept(std::string_view punctuation);
  bool AcceptWord(std::string_view word);
  absl::Status Expect(std::string_view punctuation);

  // A name, without its %, or a number. Empty if neither comes next.
  std::string_view Word();
  absl::StatusOr<std::string_view> ExpectWord(std::string_view what);
  absl::StatusOr<int64_t> Integer();

  // Reads items, with commas between them, up to and including `close`.
  absl::Status List(std::string_view close, absl::FunctionRef<absl::Status()> item);
  // "{0,2}".
  absl::StatusOr<Dimensions> IntegerList();

  // Passes over a bracket and all that it holds.
  absl::Status SkipGroup();
  // Passes over an attribute's value, of whatever syntax.
  absl::Status SkipValue();

  // "file:line:column".
  std::string Locate(size_t offset) const;
  // InvalidArgument, with the place and its line.
  absl::Status ErrorAt(size_t offset, std::string_view message) const;
  // "expected `what`, found …".
  absl::Status Unexpected(std::string_view what);

 private:
  absl::Status SkipString();

  std::string_view text_;
  std::string_view file_name_;
  size_t at_ = 0;
};

}  // namespace xla_dev::hlo

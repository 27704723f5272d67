#include "reports/input/json_visitor.h"

#include <iterator>

#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// Moves a pointer that it does not own. The library tells a visitor no position, so that is how
// one is known.
struct SharedCursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char& operator*() const { return **at; }
  SharedCursor& operator++() {
    ++*at;
    return *this;
  }
  bool operator==(const SharedCursor& other) const { return *at == *other.at; }

  const char** at;
};

}  // namespace

absl::Status JsonVisitor::Visit() {
  const char* end = text_.data() + text_.size();
  nlohmann::json::sax_parse(SharedCursor{&at_}, SharedCursor{&end}, this,
                            nlohmann::json::input_format_t::json, /*strict=*/true,
                            /*ignore_comments=*/true);
  return error_;
}

bool JsonVisitor::start_array(size_t /*size*/) {
  if (++depth_ <= kDeepest) return Opened();
  return Refuse(fmt::format("it is nested deeper than the limit, {}", kDeepest));
}

bool JsonVisitor::end_array() {
  const bool go_on = Closed();
  --depth_;
  return go_on;
}

bool JsonVisitor::parse_error(size_t /*position*/, const std::string& token,
                              const nlohmann::json::exception& error) {
  if (Trim(text_).empty()) return Refuse("it is empty");
  const std::string_view what = error.what();
  const size_t dash = what.find(" - ");
  const bool misplaced = what.find(" - unexpected") == dash &&
                         what.find("unexpected end of input") == std::string_view::npos;
  if (depth_ > 0 && !misplaced && Trim(text_.substr(offset())).empty()) {
    return Refuse("it ends in the middle of the JSON, so it was cut short");
  }
  if (dash == std::string_view::npos) return Refuse(Quote(token) + " is too large a number");
  const std::string_view read = text_.substr(0, offset());
  if ((read.ends_with('}') || read.ends_with(']')) &&
      Trim(read.substr(0, read.size() - 1)).ends_with(',')) {
    return Refuse(fmt::format("it is not JSON: remove the comma before this {}", read.back()));
  }
  const std::string_view cause = what.substr(dash + 3);
  return Refuse(fmt::format("it is not JSON: {}", cause.substr(0, cause.find("; last read"))));
}

bool JsonVisitor::Refuse(std::string_view cause) {
  error_ = InvalidArgument(
      "{}: {}", origin_.After(text_.substr(0, std::max<size_t>(offset(), 1) - 1)).ToString(),
      cause);
  return false;
}

}  // namespace xla_dev

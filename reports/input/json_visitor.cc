#include "reports/input/json_visitor.h"

#include <iterator>
#include <span>

#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// An iterator that advances the visitor's own pointer, since the library reports no positions.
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

std::string ReportVisitor::Context(const std::string& path) const {
  const auto found = context_.find(path);
  return found == context_.end() ? "" : found->second;
}

std::vector<std::string> ReportVisitor::EachInContext(std::string_view list,
                                                      std::string_view key) const {
  std::vector<std::string> values;
  while (true) {
    std::string value = Context(fmt::format("{}/{}/{}", list, values.size(), key));
    if (value.empty()) return values;
    values.push_back(std::move(value));
  }
}

bool ReportVisitor::key(std::string& name) {
  path_.back().key.swap(name);
  return true;
}

bool ReportVisitor::Opened() {
  path_.emplace_back();
  if (depth() == 2) wanted_ = Wants(path_[0].key);
  if (InEntry()) BeginEntry(path_[0].key);
  return true;
}

bool ReportVisitor::Closed() {
  path_.pop_back();
  if (!path_.empty()) ++path_.back().index;
  return !InEntry() || GoOnIf(EndEntry());
}

bool ReportVisitor::Found(const Scalar& value) {
  if (depth() < 2) {
    if (const auto* text = std::get_if<std::string_view>(&value);
        text != nullptr && depth() == 1 && path_[0].key == "verdict")
      verdict_ = *text;
    return true;
  }
  if (wanted_ && depth() == 4 && path_[2].key == "params") SetParam(path_.back().key, value);
  if (InEntry()) return GoOnIf(SetField(path_.back().key, value));
  if (wanted_ && depth() == 2) {
    const auto* const text = std::get_if<std::string_view>(&value);
    return (text != nullptr && AddText(path_[0].key, *text)) ||
           Refuse(fmt::format("an entry of \"{}\" is not an object", path_[0].key));
  }
  if (path_[0].key == "context") {
    std::string path;
    for (const PathPart& step : std::span(path_).subspan(1)) {
      constexpr size_t kLongestKey = 64;
      path.append("/").append(step.key.empty() ? std::to_string(step.index)
                                               : step.key.substr(0, kLongestKey));
    }
    if (const auto* text = std::get_if<std::string_view>(&value)) context_[path] = *text;
    if (const auto* number = std::get_if<double>(&value))
      context_[path] = fmt::format("{}", *number);
    if (const auto* flag = std::get_if<bool>(&value)) context_[path] = *flag ? "true" : "false";
  }
  ++path_.back().index;
  return true;
}

}  // namespace xla_dev

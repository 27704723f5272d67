#include "reports/report_visitor.h"

#include <span>

namespace xla_dev {

std::optional<size_t> FindJsonReport(std::string_view text, size_t from) {
  for (size_t at = text.find('{', from); at != std::string_view::npos;
       at = text.find('{', at + 1)) {
    const std::string_view rest =
        text.substr(std::min(text.find_first_not_of(" \t\r\n", at + 1), text.size()));
    if (!rest.starts_with("\"context\"") && !rest.starts_with("\"benchmarks\"") &&
        !rest.starts_with("\"checks\""))
      continue;
    // A program's log may have JSON lines with such a key, but not with an object or a list there.
    const size_t value = rest.find_first_not_of(": \t\r\n", rest.find('"', 1) + 1);
    if (value == std::string_view::npos || rest[value] == '{' || rest[value] == '[') return at;
  }
  return std::nullopt;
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
  if (depth() < 2) return true;
  if (InEntry()) return GoOnIf(SetField(path_.back().key, value));
  if (wanted_ && depth() == 2)
    return Refuse(fmt::format("an entry of \"{}\" is not an object", path_[0].key));
  if (path_[0].key == "context") {
    std::string path;
    for (const Step& step : std::span(path_).subspan(1)) {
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

#include "reports/input/report_visitor.h"

#include <span>

namespace xla_dev {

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

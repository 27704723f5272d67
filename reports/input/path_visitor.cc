#include "reports/input/path_visitor.h"

#include <cmath>

namespace xla_dev {

bool PathVisitor::key(std::string& name) {
  path_.resize(lengths_.back() + 1);
  path_ += name;
  return true;
}

std::string PathVisitor::TextIn(const Scalar& value) {
  const auto* const text = std::get_if<std::string_view>(&value);
  return text != nullptr ? std::string(*text) : "";
}

double PathVisitor::NumberIn(const Scalar& value) {
  const auto* const number = std::get_if<double>(&value);
  return number != nullptr ? *number : NAN;
}

bool PathVisitor::Opened() {
  lengths_.push_back(path_.size());
  path_ += "/*";
  return true;
}

bool PathVisitor::Closed() {
  path_.resize(lengths_.back());
  lengths_.pop_back();
  const absl::Status status = End(path_);
  return status.ok() || Refuse(Message(status));
}

bool PathVisitor::Found(const Scalar& value) {
  Value(path_, value);
  return true;
}

}  // namespace xla_dev

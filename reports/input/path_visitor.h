#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/input/json_visitor.h"

namespace xla_dev {

// Walks JSON, and tells the derived class each value with its path, such as "/results/*/times/*".
// A star stands for any place in a list.
class PathVisitor : public JsonVisitor {
 public:
  using JsonVisitor::JsonVisitor;

  bool key(std::string& name) final;

 protected:
  // Empty, or NaN, for a value of another type.
  static std::string TextIn(const Scalar& value);
  static double NumberIn(const Scalar& value);

 private:
  virtual void Value(std::string_view path, const Scalar& value) = 0;
  // Of an object or a list.
  virtual absl::Status End(std::string_view path) = 0;

  bool Opened() final;
  bool Closed() final;
  bool Found(const Scalar& value) final;

  std::string path_;
  std::vector<size_t> lengths_;  // Of the path of each open object or list.
};

}  // namespace xla_dev

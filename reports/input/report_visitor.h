#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "reports/input/json_visitor.h"

namespace xla_dev {

// Walks a report of any kind. It keeps the context, and hands over the entries of the lists that
// the derived class wants, a field at a time.
class ReportVisitor : public JsonVisitor {
 public:
  using JsonVisitor::JsonVisitor;

  // By a path below "context", such as "/caches/0/size". Empty if there is none.
  std::string Context(const std::string& path) const;

  // One key of each entry of a list there.
  std::vector<std::string> EachInContext(std::string_view list, std::string_view key) const;

  const std::string& verdict() const { return verdict_; }

  bool key(std::string& name) final;

 private:
  // Is told of each list at the top.
  virtual bool Wants(std::string_view list) = 0;
  virtual void BeginEntry(std::string_view list) = 0;
  virtual absl::Status SetField(std::string_view name, const Scalar& value) = 0;
  virtual void SetParam(std::string_view /*name*/, const Scalar& /*value*/) {}
  virtual absl::Status EndEntry() = 0;
  // Is told of an entry that is a text, and says whether the list may have one.
  virtual bool AddText(std::string_view /*list*/, std::string_view /*text*/) { return false; }

  bool Opened() final;
  bool Closed() final;
  bool Found(const Scalar& value) final;
  bool InEntry() const { return wanted_ && depth() == 3; }
  bool GoOnIf(const absl::Status& status) { return status.ok() || Refuse(Message(status)); }

  struct Step {
    std::string key;
    size_t index = 0;
  };
  std::vector<Step> path_;
  bool wanted_ = false;
  std::string verdict_;
  std::map<std::string, std::string> context_;
};

}  // namespace xla_dev

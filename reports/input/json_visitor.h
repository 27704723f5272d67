#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <nlohmann/json.hpp>

#include "system/text_file.h"
#include "xla_dev/base/status.h"

namespace xla_dev {

// Walks one JSON value without building a tree, and says where it went wrong.
class JsonVisitor : public nlohmann::json::json_sax_t {
 public:
  static constexpr size_t kDeepest = 64;

  using Scalar = std::variant<std::monostate, bool, double, std::string_view>;

  // Positions are counted from `origin`, where `text` begins in its file.
  explicit JsonVisitor(std::string_view text, TextPosition origin = {})
      : text_(text), origin_(origin), at_(text.data()) {}

  absl::Status Visit();

  bool null() final { return Found({}); }
  bool boolean(bool value) final { return Found(value); }
  bool number_integer(int64_t value) final { return Found(static_cast<double>(value)); }
  bool number_unsigned(uint64_t value) final { return Found(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) final { return Found(value); }
  bool string(std::string& value) final { return Found(std::string_view(value)); }
  bool binary(binary_t& /*value*/) final { return false; }
  bool start_object(size_t size) final { return start_array(size); }
  bool start_array(size_t size) final;
  bool end_object() final { return end_array(); }
  bool end_array() final;
  bool parse_error(size_t position, const std::string& token,
                   const nlohmann::json::exception& error) final;

 protected:
  // How many objects and arrays are open, counting the one being opened or closed.
  size_t depth() const { return depth_; }

  // Records an error at the present position. Returns false, which stops the walk.
  bool Refuse(std::string_view cause);

 private:
  virtual bool Found(const Scalar& /*value*/) { return true; }
  virtual bool Opened() { return true; }
  virtual bool Closed() { return true; }

  size_t offset() const { return at_ - text_.data(); }

  const std::string_view text_;
  const TextPosition origin_;
  const char* at_;
  size_t depth_ = 0;
  absl::Status error_;
};

// Only finds what is wrong with the text.
class SyntaxChecker final : public JsonVisitor {
 public:
  using JsonVisitor::JsonVisitor;
  bool key(std::string& /*name*/) override { return true; }
};

// Walks a report of any kind. It keeps the context, and hands over the entries of the lists that
// the derived class wants, a field at a time.
class ReportVisitor : public JsonVisitor {
 public:
  using JsonVisitor::JsonVisitor;

  // The value at a path below "context", such as "/caches/0/size". Empty if there is none.
  std::string Context(const std::string& path) const;

  // The value of `key` in each entry of a list below "context".
  std::vector<std::string> EachInContext(std::string_view list, std::string_view key) const;

  const std::string& verdict() const { return verdict_; }

  bool key(std::string& name) final;

 private:
  // Called for each top-level list. Returns whether to visit its entries.
  virtual bool Wants(std::string_view list) = 0;
  virtual void BeginEntry(std::string_view list) = 0;
  virtual absl::Status SetField(std::string_view name, const Scalar& value) = 0;
  virtual void SetParam(std::string_view /*name*/, const Scalar& /*value*/) {}
  virtual absl::Status EndEntry() = 0;
  // Called for an entry that is a string. Returns whether the list may hold strings.
  virtual bool AddText(std::string_view /*list*/, std::string_view /*text*/) { return false; }

  bool Opened() final;
  bool Closed() final;
  bool Found(const Scalar& value) final;
  bool InEntry() const { return wanted_ && depth() == 3; }
  bool GoOnIf(const absl::Status& status) { return status.ok() || Refuse(Message(status)); }

  struct PathPart {
    std::string key;
    size_t index = 0;
  };
  std::vector<PathPart> path_;
  bool wanted_ = false;
  std::string verdict_;
  std::map<std::string, std::string> context_;
};

}  // namespace xla_dev

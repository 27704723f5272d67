#pragma once

#include <string>
#include <string_view>
#include <variant>

#include <nlohmann/json.hpp>

#include "base/status.h"

namespace xla_dev {

// Walks one JSON value without building a tree, and says where it went wrong.
class JsonVisitor : public nlohmann::json::json_sax_t {
 public:
  static constexpr size_t kDeepest = 64;

  using Scalar = std::variant<std::monostate, bool, double, std::string_view>;

  // The value begins at `start`, and positions are counted from the top of `text`.
  explicit JsonVisitor(std::string_view text, size_t start = 0)
      : text_(text), at_(text.data() + start) {}

  enum class Rest : uint8_t { kRefused, kLeft };
  absl::Status Visit(Rest rest = Rest::kRefused);

  // How far it has read.
  size_t offset() const { return at_ - text_.data(); }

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

  // Gives false, which a visitor returns in order to stop.
  bool Refuse(std::string_view cause);

 private:
  virtual bool Found(const Scalar& /*value*/) { return true; }
  virtual bool Opened() { return true; }
  virtual bool Closed() { return true; }

  const std::string_view text_;
  const char* at_;
  size_t depth_ = 0;
  absl::Status error_;
};

}  // namespace xla_dev

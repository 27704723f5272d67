#pragma once

#include <regex.h>

#include <memory>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace xla_dev {

// Chooses cases as Google Benchmark does: by a POSIX extended expression, found anywhere in the
// name. A leading "-" keeps what does not match, and "" or "all" keeps everything.
class Filter {
 public:
  // Errors call the text by its `role`.
  static absl::StatusOr<Filter> Compile(const std::string& text, std::string_view role = "filter");

  bool Keeps(const std::string& name) const;

 private:
  std::shared_ptr<regex_t> regex_;
  bool excludes_ = false;
};

}  // namespace xla_dev

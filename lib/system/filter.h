#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace re2 {
class RE2;
}

namespace xla_dev {

// Chooses cases as Google Benchmark does: by a POSIX extended expression, found anywhere in the
// name. A leading "-" keeps what does not match, and "" or "all" keeps everything.
class Filter {
 public:
  // `role` is what an error calls the text.
  static absl::StatusOr<Filter> Compile(const std::string& text, std::string_view role = "filter");

  bool Keeps(const std::string& name) const;

 private:
  friend class FilterSet;

  std::shared_ptr<const re2::RE2> regex_;
  bool excludes_ = false;
};

// A POSIX extended expression that matches the text of `name`.
std::string EscapePattern(std::string_view name);

// Many filters, tried on a name in one pass.
class FilterSet {
 public:
  // As Filter::Compile. Filters are numbered from 0, in the order of adding.
  absl::Status Add(const std::string& text, std::string_view role);
  // Call this after the last Add, and before Keeping.
  absl::Status Compile();

  // The numbers of the filters that keep `name`, rising.
  std::vector<int> Keeping(const std::string& name) const;

 private:
  struct Compiled;

  std::vector<std::string> patterns_;
  std::vector<int> excluding_;
  int64_t program_size_ = 0;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace xla_dev

#include "system/filter.h"

#include <array>

#include <absl/strings/str_replace.h>

#include "base/status.h"
#include "base/text.h"

namespace xla_dev {

absl::StatusOr<Filter> Filter::Compile(const std::string& text, std::string_view role) {
  constexpr size_t kLongest = 8192;
  if (text.size() > kLongest)
    return InvalidArgument("the {} is over {} bytes long", role, kLongest);
  Filter filter;
  if (text.empty() || text == "all") return filter;
  filter.excludes_ = text.starts_with('-');

  // People write \d, which POSIX would silently read as the letter.
  const std::string pattern = absl::StrReplaceAll(text.substr(filter.excludes_ ? 1 : 0),
                                                  {{R"(\\)", R"(\\)"}, {R"(\d)", "[0-9]"}});
  auto regex = std::make_unique<regex_t>();
  if (const int error = regcomp(regex.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 128> cause{};
    regerror(error, regex.get(), cause.data(), cause.size());
    return InvalidArgument("the {} {} is not a regular expression: {}", role, Quote(text),
                           cause.data());
  }
  filter.regex_.reset(regex.release(), [](regex_t* compiled) {
    regfree(compiled);
    delete compiled;
  });
  return filter;
}

bool Filter::Keeps(const std::string& name) const {
  return !regex_ || (regexec(regex_.get(), name.c_str(), 0, nullptr, 0) == 0) != excludes_;
}

}  // namespace xla_dev

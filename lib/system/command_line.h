#pragma once

#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

// Commands that users type, which run without a shell, and their environment.
namespace xla_dev {

// Splits at white space. Quotes and backslashes work as in a shell, and nothing else does.
absl::StatusOr<std::vector<std::string>> SplitWords(std::string_view command);

// Where the first of | & ; < > stands outside quotes, or npos.
size_t FindShellOperator(std::string_view command);

// The whole path of the file that a shell in `folder` would run for `name`. NotFound if `name` is a
// path to nothing.
absl::StatusOr<std::string> FindExecutable(const std::string& name, const std::string& folder = "");

// Quotes `word` so that a shell takes it as one word, whatever it holds.
std::string QuoteForShell(const std::string& word);

// The value of an environment variable, or "" if it is not set.
inline std::string VariableOrEmpty(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace xla_dev

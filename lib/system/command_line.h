#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

// Commands that users type, run without a shell.
namespace xla_dev {

// Splits at white space. Quotes and backslashes work as in a shell, and nothing else does.
absl::StatusOr<std::vector<std::string>> SplitWords(std::string_view command);

// The file that a shell would run for `name`.
absl::StatusOr<std::string> FindExecutable(const std::string& name);

// One word for a shell, whatever `word` holds.
std::string QuoteForShell(const std::string& word);

}  // namespace xla_dev

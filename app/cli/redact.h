#pragma once

#include <string>
#include <string_view>

namespace xla_dev {

inline constexpr std::string_view kMask = "[secret]";

// Prepares an output of any format for other people's eyes. It masks the values of secret variables
// and flags, and the passwords in URLs, and writes the home folder as ~. docs/reference/files.md
// has the rules.
std::string Redact(std::string text);

}  // namespace xla_dev

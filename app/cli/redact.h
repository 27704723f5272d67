#pragma once

#include <string>

namespace xla_dev {

// Prepares an output of any format for other people's eyes. It masks the values of secret variables
// and flags, and the passwords in URLs, and writes the home folder as ~. docs/files.md has the
// rules.
std::string Redact(std::string text);

}  // namespace xla_dev

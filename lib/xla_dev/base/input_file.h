#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>

// Reading the files that users bring.
namespace xla_dev {

// A file's or a pipe's contents. Errors, a size above `limit` included, are InvalidArgument.
absl::StatusOr<std::string> ReadFile(const std::string& path, int64_t limit);

// Drops a byte-order mark, and turns UTF-16, as PowerShell writes it, into UTF-8.
std::string DecodeText(std::string bytes);

}  // namespace xla_dev

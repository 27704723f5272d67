#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

// Reading the files that users bring.
namespace xla_dev {

// A file's or a pipe's contents. Errors, a size above `limit` included, are InvalidArgument.
absl::StatusOr<std::string> ReadFile(const std::string& path, int64_t limit);

// Drops a byte-order mark, and turns UTF-16, as PowerShell writes it, into UTF-8.
std::string DecodeText(std::string bytes);

// Leaves UTF-8 as it is, and takes any other byte for Latin-1.
std::string RepairUtf8(std::string text);

// "line 3, column 14", for the byte at `offset`.
std::string DescribePosition(std::string_view text, size_t offset);

struct FolderListing {
  std::vector<std::string> files;  // Sorted.
  std::vector<std::string> others;
};

// What lies in a folder and below it, apart from what is hidden. `files` have one of the lower-case
// `extensions`, and more than `limit` entries in all are an error.
absl::StatusOr<FolderListing> ListFolder(const std::string& folder,
                                         const std::vector<std::string>& extensions, size_t limit);

}  // namespace xla_dev

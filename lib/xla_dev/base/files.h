#pragma once

#include <string>
#include <utility>

#include <absl/status/statusor.h>

namespace xla_dev {

// Owns a file descriptor.
class UniqueFd {
 public:
  explicit UniqueFd(int fd = -1) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept;
  UniqueFd& operator=(UniqueFd&& other) noexcept;
  ~UniqueFd();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_;
};

// The trimmed text of a file under /proc or /sys; empty if it cannot be read.
std::string ReadSystemFile(const std::string& path);

// A file's or a pipe's contents. Errors, a size above `limit` included, are InvalidArgument.
absl::StatusOr<std::string> ReadFile(const std::string& path, int64_t limit);

// Drops a byte-order mark, and turns UTF-16, as PowerShell writes it, into UTF-8.
std::string DecodeText(std::string bytes);

}  // namespace xla_dev

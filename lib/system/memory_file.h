#pragma once

#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "xla_dev/base/files.h"

namespace xla_dev {

// A file without a name, for what a child process reads or writes. Unlike a pipe, it needs nobody
// to wake up and drain it.
class MemoryFile {
 public:
  static absl::StatusOr<MemoryFile> Create(std::string_view contents = "");

  int fd() const { return fd_.get(); }
  // A path by which a child can open the file.
  std::string path() const;

  // The last `most` bytes, or all if there are fewer.
  std::string ReadEnd(size_t most = std::string::npos) const;

 private:
  explicit MemoryFile(UniqueFd fd) : fd_(std::move(fd)) {}

  UniqueFd fd_;
};

}  // namespace xla_dev

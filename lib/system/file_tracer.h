#pragma once

#include <set>
#include <string>

#include <absl/status/statusor.h>

#include "system/memory_file.h"

namespace xla_dev {

// Records the files that a program and its descendants run or open for reading. It uses ptrace,
// which needs no privilege for one's own children, and stops them only at those system calls.
class FileTracer {
 public:
  static absl::StatusOr<FileTracer> Create();

  // Call this in a child just after fork. It runs the program, and exits with its status.
  [[noreturn]] void RunAndExit(const char* executable, char* const* arguments,
                               char* const* environment) const;

  // The whole paths, with links resolved, of what all the programs so far have read.
  std::set<std::string> Files() const;

 private:
  explicit FileTracer(MemoryFile log) : log_(std::move(log)) {}

  MemoryFile log_;  // Each path ends with a zero byte.
};

}  // namespace xla_dev

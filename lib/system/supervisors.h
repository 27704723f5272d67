#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include <absl/status/statusor.h>

#include "system/subprocess.h"
#include "xla_dev/base/clock.h"

// Supervisors for Subprocess::StartSupervised, which watch a program as it runs.
namespace xla_dev {

// What a process cost, with the children that it waited for.
struct ProcessUsage {
  Nanos wall = 0;
  Nanos cpu = 0;
  int64_t peak_memory = 0;  // Resident bytes, of the largest of those processes.
};

// Times a program from its exec to its end. The program's parent is a copy of this process with
// almost nothing resident, because the kernel counts a parent's memory in its child's peak.
class Stopwatch {
 public:
  static absl::StatusOr<Stopwatch> Create();

  // Call this in a child just after fork. It runs the program, and then exits.
  [[noreturn]] void RunAndExit(const char* executable, char* const* arguments,
                               char* const* environment) const;

  // The results below are valid once that child has exited with 0.
  int wait_status() const { return shared_->wait_status; }
  int exec_error() const { return shared_->exec_error; }  // An errno, or 0.
  ProcessUsage usage() const;

 private:
  struct Shared {
    Nanos start;
    Nanos end;
    rusage usage;
    int wait_status;
    int exec_error;
  };

  explicit Stopwatch(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<Shared> shared_;  // Mapped into both processes.
};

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

#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <memory>

#include <absl/status/statusor.h>

#include "xla_dev/base/clock.h"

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

}  // namespace xla_dev

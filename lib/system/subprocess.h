#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "xla_dev/base/clock.h"
#include "xla_dev/base/files.h"

namespace xla_dev {

// A child process that never outlives this object or the thread that started it. It has a process
// group of its own, so Ctrl-C reaches the parent alone, and its standard output goes to standard
// error, so it cannot damage a report. The rest of its group ends with it.
class Subprocess {
 public:
  static constexpr int kFirstPassedFd = 3;

  // `arguments` include the program's name. The child finds `fds` from kFirstPassedFd upwards.
  static absl::StatusOr<std::unique_ptr<Subprocess>> Start(const std::string& executable,
                                                           std::vector<std::string> arguments,
                                                           const std::vector<int>& fds);

  // For other people's programs: the child reads nothing, writes to `out` and `errors`, and has the
  // usual response to every signal.
  struct Capture {
    int out;
    int errors;
  };
  static absl::StatusOr<std::unique_ptr<Subprocess>> StartCaptured(
      const std::string& executable, std::vector<std::string> arguments, Capture capture);

  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  // Nothing if the child still runs after `limit`. Otherwise OK for exit status 0, or an error
  // that says how it ended.
  std::optional<absl::Status> Wait(Nanos limit);

 private:
  explicit Subprocess(pid_t pid);

  // `prepare` runs in the child, where only async-signal-safe calls are allowed.
  static absl::StatusOr<std::unique_ptr<Subprocess>> Fork(const std::string& executable,
                                                          std::vector<std::string> arguments,
                                                          absl::FunctionRef<void()> prepare);

  pid_t pid_;
  UniqueFd ended_;  // Becomes readable when the child ends. Old kernels have no such thing.
  std::optional<absl::Status> outcome_;
};

}  // namespace xla_dev

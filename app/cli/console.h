#pragma once

#include <condition_variable>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include <absl/status/statusor.h>

#include "reports/model/document.h"
#include "xla_dev/base/mutex.h"

// Results go to standard output, and everything else to standard error. Both are redacted.
namespace xla_dev {

// Keeps a file that is opened later from taking the number of a closed standard stream.
void ReserveStandardStreams();

absl::Status Print(std::string_view text);
void PrintError(std::string_view text);
void Warn(std::string_view text);

// Prints the error and returns `exit_code`.
int Complain(std::string_view message, int exit_code);
int Complain(const absl::Status& error, int exit_code);

// The exit status of every command that has come to a conclusion. A signal that stopped the command
// comes first, then a finding, and then an output that could not be written.
int ExitStatusOf(Conclusion conclusion, bool was_written);

// Prints an error of several lines, such as a place in a module, and returns kExitUsage.
int ComplainOfModule(const absl::Status& error);

// Prints a command's whole result, and returns the exit code.
int PrintResult(std::string_view text);

// Whether standard output is a terminal, and NO_COLOR is not set.
bool OutputHasColour();

// One line that redraws itself, where standard error is a terminal.
class ProgressBar {
 public:
  ProgressBar();

  void Show(double share_done, const std::string& label);
  void Clear();

  bool enabled() const { return enabled_; }

 private:
  const bool enabled_;
  bool visible_ = false;
};

// Shows what a command is waiting for: on a terminal as a bar, and in a log as a line now and then.
class Progress {
 public:
  Progress();
  ~Progress();

  void Show(const std::string& activity, std::optional<double> share_done = std::nullopt);
  void Clear();

 private:
  void LogNowAndThen();

  ProgressBar bar_;
  Mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ ABSL_GUARDED_BY(mutex_) = false;
  std::string line_ ABSL_GUARDED_BY(mutex_);
  std::thread logger_;
};

inline constexpr int kExitOk = 0;
inline constexpr int kExitFinding = 1;       // A case failed, or a benchmark regressed.
inline constexpr int kExitUsage = 2;         // Bad usage or input, or nothing to run.
inline constexpr int kExitInconclusive = 3;  // What was asked could not be settled.
inline constexpr int kExitUnusableDevice = 4;
inline constexpr int kExitSignalBase = 128;

}  // namespace xla_dev

#include "app/cli/console.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "app/cli/redact.h"
#include "reports/formats/text.h"
#include "system/output_file.h"
#include "system/stop_signal.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

std::string_view Environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool TakesEscapes(int fd) {
  return isatty(fd) != 0 && Environment("NO_COLOR").empty() && Environment("TERM") != "dumb";
}

size_t TerminalColumns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void ReserveStandardStreams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Read-only, so that writing to it still fails.
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

absl::Status Print(std::string_view text) {
  return Annotate(WriteAll(STDOUT_FILENO, Redact(std::string(text))),
                  "cannot write to standard output");
}

void PrintError(std::string_view text) {
  WriteAll(STDERR_FILENO, Redact(std::string(text))).IgnoreError();
}

void Warn(std::string_view text) { PrintError(Wrap("warning: ", text)); }

int Complain(std::string_view message, int exit_code) {
  PrintError(fmt::format("xla-dev: {}\n", Printable(message)));
  return exit_code;
}

int Complain(const absl::Status& error, int exit_code) {
  return Complain(Message(error), exit_code);
}

int ExitStatusOf(Conclusion conclusion, bool was_written) {
  if (StopSignal() != 0 && !DeadlineHasCome()) return kExitSignalBase + StopSignal();
  if (conclusion == Conclusion::kFinding) return kExitFinding;
  if (conclusion == Conclusion::kBadInput || !was_written) return kExitUsage;
  return conclusion == Conclusion::kSound ? kExitOk : kExitInconclusive;
}

int ComplainOfModule(const absl::Status& error) {
  std::vector<std::string> lines = Split(Message(error), '\n');
  for (std::string& line : lines) line = Printable(line);
  PrintError(fmt::format("xla-dev: {}\n", Join(lines, "\n")));
  return kExitUsage;
}

int PrintResult(std::string_view text) {
  const absl::Status status = Print(text);
  return status.ok() ? kExitOk : Complain(status, kExitUsage);
}

bool OutputHasColour() { return TakesEscapes(STDOUT_FILENO); }

ProgressBar::ProgressBar() : enabled_(TakesEscapes(STDERR_FILENO)) {}

void ProgressBar::Show(double share_done, const std::string& label) {
  if (!enabled_) return;
  constexpr size_t kCells = 20;
  const double share = std::clamp(share_done, 0.0, 1.0);
  const std::string line =
      fmt::format("[{:<{}}] {:3.0f}% {}", std::string(static_cast<size_t>(share * kCells), '#'),
                  kCells, 100 * share, Printable(label));
  PrintError(fmt::format("\r{:.{}}\033[K", line, TerminalColumns() - 1));
  visible_ = true;
}

void ProgressBar::Clear() {
  if (visible_) PrintError("\r\033[K");
  visible_ = false;
}

Progress::Progress() {
  if (!bar_.enabled()) logger_ = std::thread([this] { LogNowAndThen(); });
}

Progress::~Progress() {
  bar_.Clear();
  {
    const MutexLock lock(mutex_);
    has_ended_ = true;
  }
  ended_.notify_one();
  if (logger_.joinable()) logger_.join();
}

void Progress::Show(const std::string& activity, std::optional<double> share_done) {
  bar_.Show(share_done.value_or(0), activity);
  const MutexLock lock(mutex_);
  line_ = Printable(activity);
  if (share_done) line_ += fmt::format(", {:.0f}% done", 100 * std::min(*share_done, 1.0));
}

void Progress::Clear() {
  bar_.Clear();
  const MutexLock lock(mutex_);
  line_.clear();
}

void Progress::LogNowAndThen() {
  const Nanos start = Now();
  MutexLock lock(mutex_);
  for (Nanos next = 10 * kSecond; !has_ended_;) {
    lock.WaitFor(ended_, std::chrono::nanoseconds(start + next - Now()));
    const Nanos elapsed = Now() - start;
    if (has_ended_ || elapsed < next) continue;
    if (!line_.empty()) PrintError(fmt::format("[{} s] {}\n", elapsed / kSecond, line_));
    next = elapsed + std::clamp(elapsed / 2, 10 * kSecond, 60 * kSecond);
  }
}

}  // namespace xla_dev

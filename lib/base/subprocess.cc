#include "base/subprocess.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <span>
#include <thread>

#include "base/status.h"

namespace xla_dev {
namespace {

// Runs between fork and exec, where only async-signal-safe calls are allowed.
[[noreturn]] void BecomeChild(pid_t parent, const char* executable, char* const* arguments,
                              std::span<int> fds) {
  constexpr int kCannotStart = 127;
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(kCannotStart);
  signal(SIGTTOU, SIG_IGN);  // A background group may be stopped for writing to the terminal.

  // Moved out of the way first: one may sit where another must go.
  const int end = Subprocess::kFirstPassedFd + static_cast<int>(fds.size());
  for (int& fd : fds) fd = fcntl(fd, F_DUPFD_CLOEXEC, end);
  int target = Subprocess::kFirstPassedFd;
  for (const int fd : fds) dup2(fd, target++);
  dup2(STDERR_FILENO, STDOUT_FILENO);

  execv(executable, arguments);
  _exit(kCannotStart);
}

absl::Status Outcome(int wait_status) {
  if (WIFSIGNALED(wait_status)) {
    const int number = WTERMSIG(wait_status);
    return Aborted("was ended by signal {} ({})", number, strsignal(number));
  }
  if (WEXITSTATUS(wait_status) == 0) return absl::OkStatus();
  return Aborted("exited with status {}", WEXITSTATUS(wait_status));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Subprocess>> Subprocess::Start(const std::string& executable,
                                                              std::vector<std::string> arguments,
                                                              const std::vector<int>& fds) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  std::vector<int> child_fds = fds;

  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) return ResourceExhausted("cannot start a process: {}", ErrnoText(errno));
  if (pid == 0) BecomeChild(parent, executable.c_str(), argv.data(), child_fds);
  return std::unique_ptr<Subprocess>(new Subprocess(pid));
}

Subprocess::~Subprocess() {
  if (outcome_) return;
  kill(pid_, SIGKILL);
  // Bounded, because a process stuck inside a driver cannot be killed.
  Wait(5 * kSecond);
}

std::optional<absl::Status> Subprocess::Wait(Nanos limit) {
  const Nanos deadline = Now() + limit;
  while (!outcome_) {
    int wait_status = 0;
    const pid_t ended = waitpid(pid_, &wait_status, WNOHANG);
    if (ended != 0) {
      outcome_ = ended == pid_ ? Outcome(wait_status) : Aborted("was lost: {}", ErrnoText(errno));
    } else if (Now() >= deadline) {
      break;
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
  return outcome_;
}

}  // namespace xla_dev

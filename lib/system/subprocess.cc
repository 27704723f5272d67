#include "system/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <span>
#include <thread>

#include "system/running_clock.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"

namespace xla_dev {
namespace {

constexpr long kPidfdOpen = 434;  // On every architecture, but not in older headers.

void PassToChild(std::span<int> fds) {
  // Moved out of the way first: one may sit where another must go.
  const int end = Subprocess::kFirstPassedFd + static_cast<int>(fds.size());
  for (int& fd : fds) fd = fcntl(fd, F_DUPFD_CLOEXEC, end);
  int target = Subprocess::kFirstPassedFd;
  for (const int fd : fds) dup2(fd, target++);
  dup2(STDERR_FILENO, STDOUT_FILENO);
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
  std::vector<int> child_fds = fds;
  return Fork(executable, std::move(arguments), [&] { PassToChild(child_fds); });
}

absl::StatusOr<std::unique_ptr<Subprocess>> Subprocess::StartCaptured(
    const std::string& executable, std::vector<std::string> arguments, Capture capture) {
  return Fork(executable, std::move(arguments), [&] {
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(capture.out, STDOUT_FILENO);
    dup2(capture.errors, STDERR_FILENO);
    for (const int number : {SIGPIPE, SIGXFSZ}) signal(number, SIG_DFL);
  });
}

absl::StatusOr<std::unique_ptr<Subprocess>> Subprocess::Fork(const std::string& executable,
                                                             std::vector<std::string> arguments,
                                                             absl::FunctionRef<void()> prepare) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) return ResourceExhausted("cannot start a process: {}", ErrnoText(errno));
  if (pid > 0) return std::unique_ptr<Subprocess>(new Subprocess(pid));

  constexpr int kCannotStart = 127;
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(kCannotStart);
  signal(SIGTTOU, SIG_IGN);  // A background group may be stopped for writing to the terminal.
  prepare();
  execv(executable.c_str(), argv.data());
  _exit(kCannotStart);
}

Subprocess::Subprocess(pid_t pid)
    : pid_(pid), ended_(static_cast<int>(syscall(kPidfdOpen, pid, 0))) {
  setpgid(pid, pid);  // The child does too. Whichever is first, the group is there from now on.
  AddGroupToSuspend(pid);
}

Subprocess::~Subprocess() {
  RemoveGroupToSuspend(pid_);
  if (outcome_) return;
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  // Bounded, because a process stuck inside a driver cannot be killed.
  Wait(5 * kSecond);
}

std::optional<absl::Status> Subprocess::Wait(Nanos limit) {
  const Nanos deadline = RunningTime() + limit;
  while (!outcome_) {
    siginfo_t child{};
    if (waitid(P_PID, pid_, &child, WEXITED | WNOHANG | WNOWAIT) != 0) {
      outcome_ = Aborted("was lost: {}", ErrnoText(errno));
    } else if (child.si_pid != 0) {
      // Until the child is reaped, no other process can take its group's number.
      kill(-pid_, SIGKILL);
      RemoveGroupToSuspend(pid_);
      int wait_status = 0;
      waitpid(pid_, &wait_status, 0);
      outcome_ = Outcome(wait_status);
    } else if (RunningTime() >= deadline) {
      break;
    } else if (ended_.valid()) {
      // Waking again and again would disturb a child that is measuring.
      pollfd ended_fd{ended_.get(), POLLIN, 0};
      poll(&ended_fd, 1,
           static_cast<int>(std::clamp<Nanos>((deadline - RunningTime()) / kMillisecond, 1, 1000)));
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }
  return outcome_;
}

}  // namespace xla_dev

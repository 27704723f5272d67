#include "system/subprocess.h"

#include <glib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <numeric>
#include <thread>

#include "system/running_clock.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"

namespace xla_dev {
namespace {

struct ChildSetUp {
  pid_t parent;
  bool captured;
};

// Runs between fork and exec, where only async-signal-safe calls are allowed.
void SetUpChild(void* data) {
  const auto& set_up = *static_cast<const ChildSetUp*>(data);
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != set_up.parent) _exit(EXIT_FAILURE);
  signal(SIGTTOU, SIG_IGN);  // A background group may be stopped for writing to the terminal.
  for (const int number : {SIGPIPE, SIGXFSZ}) signal(number, set_up.captured ? SIG_DFL : SIG_IGN);
  if (!set_up.captured) dup2(STDERR_FILENO, STDOUT_FILENO);
}

// Leaves the child unreaped, so that no other process can take its group's number.
ProcessEnding AwaitEnd(pid_t pid) {
  siginfo_t child{};
  if (TEMP_FAILURE_RETRY(waitid(P_PID, pid, &child, WEXITED | WNOWAIT)) != 0)
    return {.exit_code = -1};
  if (child.si_code == CLD_EXITED) return {.exit_code = child.si_status};
  return {.signal = child.si_status};
}

}  // namespace

absl::Status ProcessEnding::ToStatus() const {
  if (signal != 0) return Aborted("was ended by signal {} ({})", signal, strsignal(signal));
  return exit_code == 0 ? absl::OkStatus() : Aborted("exited with status {}", exit_code);
}

absl::StatusOr<std::unique_ptr<Subprocess>> Subprocess::Spawn(const std::string& executable,
                                                              std::vector<std::string> arguments,
                                                              const std::vector<int>& fds,
                                                              std::optional<Capture> capture) {
  std::vector<const char*> argv = {executable.c_str()};
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());
  argv.push_back(nullptr);
  std::vector<int> targets(fds.size());
  std::iota(targets.begin(), targets.end(), kFirstPassedFd);

  ChildSetUp set_up{getpid(), capture.has_value()};
  const auto flags = GSpawnFlags(G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO |
                                 G_SPAWN_LEAVE_DESCRIPTORS_OPEN);
  const auto [out, errors] = capture.value_or(Capture{-1, -1});
  pid_t pid = 0;
  g_autoptr(GError) error = nullptr;
  if (!g_spawn_async_with_pipes_and_fds(nullptr, argv.data(), nullptr, flags, SetUpChild, &set_up,
                                        -1, out, errors, fds.data(), targets.data(), fds.size(),
                                        &pid, nullptr, nullptr, nullptr, &error)) {
    return ResourceExhausted("cannot start a process: {}", error->message);
  }
  return std::unique_ptr<Subprocess>(new Subprocess(pid));
}

Subprocess::Subprocess(pid_t pid) : pid_(pid) {
  // Waiting on a thread needs no polling, which would disturb a child that is measuring.
  std::packaged_task<ProcessEnding(pid_t)> await(AwaitEnd);
  ended_ = await.get_future();
  std::thread(std::move(await), pid).detach();
  AddGroupToSuspend(pid);
}

Subprocess::~Subprocess() {
  RemoveGroupToSuspend(pid_);
  if (ending_) return;
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  // Bounded, because a process stuck inside a driver cannot be killed.
  const Nanos limit = RunningTime() + 5 * kSecond;
  while (!ending_ && RunningTime() < limit && !DeadlineHasCome()) Wait(10 * kMillisecond);
}

std::optional<ProcessEnding> Subprocess::Wait(Nanos limit) {
  for (const Nanos deadline = RunningTime() + limit; !ending_;) {
    const Nanos left = deadline - RunningTime();
    if (ended_.wait_for(std::chrono::nanoseconds(left)) == std::future_status::ready) {
      ending_ = ended_.get();
      kill(-pid_, SIGKILL);
      RemoveGroupToSuspend(pid_);
      waitpid(pid_, nullptr, 0);
    } else if (left <= 0) {
      break;
    }
  }
  return ending_;
}

}  // namespace xla_dev

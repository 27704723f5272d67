#include "scenarios/profile/watched_command.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include <absl/cleanup/cleanup.h>

#include "system/command_line.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::profile {
namespace {

namespace fs = std::filesystem;

constexpr std::array kPassedSignals = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                       SIGUSR1, SIGUSR2, SIGXCPU, SIGALRM};

double MonotonicSeconds() { return static_cast<double>(Now()) / kSecond; }

// A process that only reports the signals that it gets. A terminal, a scheduler or a kill of the
// whole group reaches it, and the command too, which must not get the signal twice.
class Witness {
 public:
  // `signals` must be blocked.
  explicit Witness(const sigset_t& signals) {
    std::array<int, 2> ends{-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) == 0) pid_ = fork();
    if (pid_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      prctl(PR_SET_NAME, "signal-witness");
      for (int number = 0;
           sigwait(&signals, &number) == 0 && write(ends[1], &number, sizeof(number)) > 0;)
        continue;
      _exit(EXIT_SUCCESS);
    }
    reports_ = UniqueFd(ends[0]);
    close(ends[1]);
  }
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
  }

  bool AlsoGot(int number) const {
    constexpr int kPatienceMs = 100;
    pollfd readable{reports_.get(), POLLIN};
    for (int seen = 0;
         poll(&readable, 1, kPatienceMs) > 0 && read(reports_.get(), &seen, sizeof(seen)) > 0;) {
      if (seen == number) return true;
    }
    return false;
  }

 private:
  pid_t pid_ = -1;
  UniqueFd reports_;
};

// This process has no other thread yet, so the child may allocate.
[[noreturn]] void BecomeCommand(const WatchOptions& options, const std::string& executable,
                                const Recorder& recorder, const sigset_t& mask) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const auto& [name, value] : recorder.Variables())
    setenv(name.c_str(), value.c_str(), /*overwrite=*/1);
  if (options.moves_output) dup2(STDERR_FILENO, STDOUT_FILENO);
  for (const int number : {SIGPIPE, SIGXFSZ}) signal(number, SIG_DFL);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  std::vector<char*> arguments;
  for (const std::string& word : options.command)
    arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(executable.c_str(), arguments.data());
  WriteAll(STDERR_FILENO,
           fmt::format("xla-dev: cannot run {}: {}\n", Quote(executable), ErrnoText(errno)))
      .IgnoreError();
  _exit(2);
}

// A launcher such as a shell may not pass a signal on, so every process below it gets its own.
void SignalTree(pid_t pid, int number) {
  std::vector<std::string> children;
  std::error_code ignored;
  for (const fs::directory_entry& thread :
       fs::directory_iterator(fmt::format("/proc/{}/task", pid), ignored))
    std::ranges::move(Split(ReadSystemFile(thread.path() / "children"), ' '),
                      std::back_inserter(children));
  kill(pid, number);
  for (const std::string& child : children) {
    if (const auto below = static_cast<pid_t>(ToNumber(child)); below > 0)
      SignalTree(below, number);
  }
}

void AwaitCommand(const WatchOptions& options, const sigset_t& signals, const Witness& witness,
                  WatchedRun& run) {
  constexpr Nanos kTimeToCleanUp = 30 * kSecond;
  Nanos deadline = Now() + options.duration.value_or(INT64_MAX / 2);
  int status = 0;
  while (waitpid(run.pid, &status, WNOHANG) == 0) {
    const Nanos left = std::clamp<Nanos>(deadline - Now(), 0, 3600 * kSecond);
    const timespec limit{left / kSecond, left % kSecond};
    const int number = sigtimedwait(&signals, nullptr, &limit);
    if (number > 0 && number != SIGCHLD && !witness.AlsoGot(number)) kill(run.pid, number);
    if (number > 0 || Now() < deadline) continue;
    SignalTree(run.pid, std::exchange(run.reached_duration, true) ? SIGKILL : SIGTERM);
    deadline = Now() + kTimeToCleanUp;
  }
  run.ended = MonotonicSeconds();
  run.ending = ProcessEnding::FromWaitStatus(status);
  // A signal that has come for both must not stop this process from writing the report.
  for (const timespec at_once{}; sigtimedwait(&signals, nullptr, &at_once) > 0;) continue;
}

}  // namespace

absl::StatusOr<WatchedRun> RunWatched(const WatchOptions& options) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::string executable, FindExecutable(options.command.front()));
  XLA_DEV_ASSIGN_OR_RETURN(Recorder recorder,
                           Recorder::Create({.save_folder = options.save_folder}));
  WatchedRun run{std::move(recorder)};
  sigset_t signals;
  sigset_t usual_mask;
  sigemptyset(&signals);
  for (const int number : kPassedSignals) sigaddset(&signals, number);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &signals, &usual_mask);
  const absl::Cleanup unblock = [&] { sigprocmask(SIG_SETMASK, &usual_mask, nullptr); };

  const Witness witness(signals);
  run.started = MonotonicSeconds();
  run.pid = fork();
  if (run.pid < 0) return ResourceExhausted("cannot start a process: {}", ErrnoText(errno));
  if (run.pid == 0) BecomeCommand(options, executable, run.recorder, usual_mask);
  AwaitCommand(options, signals, witness, run);
  XLA_DEV_ASSIGN_OR_RETURN(run.recordings, run.recorder.ReadRecordings());
  return run;
}

}  // namespace xla_dev::profile

#include "system/subprocess.h"

#include <glib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>
#include <thread>

#include <absl/strings/numbers.h>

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

char** EnvironmentFor(const Subprocess::Capture& capture) {
  char** environment = g_get_environ();
  // make and others trust PWD.
  if (!capture.folder.empty())
    environment = g_environ_setenv(environment, "PWD", capture.folder.c_str(), TRUE);
  for (const auto& [name, value] : capture.variables)
    environment = g_environ_setenv(environment, name.c_str(), value.c_str(), TRUE);
  return environment;
}

// Leaves the child unreaped, so that no other process can take its group's number.
ProcessEnding AwaitEnd(pid_t pid) {
  siginfo_t child{};
  if (TEMP_FAILURE_RETRY(waitid(P_PID, pid, &child, WEXITED | WNOWAIT)) != 0)
    return {.exit_code = -1};
  if (child.si_code == CLD_EXITED) return {.exit_code = child.si_status};
  return {.signal = child.si_status};
}

std::vector<pid_t> ChildProcesses() {
  std::vector<pid_t> children;
  if (siginfo_t any{}; waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) != 0) return children;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    pid_t pid = 0;
    if (!absl::SimpleAtoi(entry.path().filename().string(), &pid)) continue;
    // "pid (name) state parent ...", where the name may hold anything.
    const std::string stat = ReadSystemFile(entry.path() / "stat");
    std::istringstream fields(stat.substr(stat.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    if (fields >> state >> parent && parent == getpid()) children.push_back(pid);
  }
  return children;
}

}  // namespace

absl::StatusOr<MemoryFile> MemoryFile::Create(std::string_view contents) {
  MemoryFile file(UniqueFd(memfd_create("xla-dev", MFD_CLOEXEC)));
  if (file.fd_.valid() && std::ofstream(file.path(), std::ios::binary) << contents << std::flush)
    return file;
  return ResourceExhausted("cannot make a file in memory: {}", ErrnoText(errno));
}

std::string MemoryFile::path() const { return fmt::format("/proc/{}/fd/{}", getpid(), fd()); }

std::string MemoryFile::ReadEnd(size_t most) const {
  std::ifstream file(path(), std::ios::binary | std::ios::ate);
  std::string text(file ? std::min<size_t>(file.tellg(), most) : 0, '\0');
  file.seekg(-std::ssize(text), std::ios::end).read(text.data(), std::ssize(text));
  return text;
}

ProcessEnding ProcessEnding::FromWaitStatus(int status) {
  if (WIFSIGNALED(status)) return {.signal = WTERMSIG(status)};
  return {.exit_code = WEXITSTATUS(status)};
}

absl::Status ProcessEnding::ToStatus() const {
  if (signal != 0) return Aborted("was ended by signal {} ({})", signal, strsignal(signal));
  return exit_code == 0 ? absl::OkStatus() : Aborted("exited with status {}", exit_code);
}

absl::StatusOr<std::unique_ptr<Subprocess>> Subprocess::Spawn(
    const std::string& executable, std::vector<std::string> arguments, const std::vector<int>& fds,
    const std::optional<Capture>& capture) {
  std::vector<const char*> argv = {executable.c_str()};
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());
  argv.push_back(nullptr);
  std::vector<int> targets(fds.size());
  std::iota(targets.begin(), targets.end(), kFirstPassedFd);

  ChildSetUp set_up{getpid(), capture.has_value()};
  const auto flags = GSpawnFlags(G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO |
                                 G_SPAWN_LEAVE_DESCRIPTORS_OPEN);
  const Capture files = capture.value_or(Capture{-1, -1});
  g_auto(GStrv) environment = EnvironmentFor(files);
  pid_t pid = 0;
  g_autoptr(GError) error = nullptr;
  if (!g_spawn_async_with_pipes_and_fds(
          files.folder.empty() ? nullptr : files.folder.c_str(), argv.data(), environment, flags,
          SetUpChild, &set_up, files.in, files.out, files.errors, fds.data(), targets.data(),
          fds.size(), &pid, nullptr, nullptr, nullptr, &error)) {
    return ResourceExhausted("cannot start a process: {}", error->message);
  }
  return std::unique_ptr<Subprocess>(new Subprocess(pid));
}

absl::StatusOr<std::unique_ptr<Subprocess>> Subprocess::StartSupervised(
    const std::string& executable, std::vector<std::string> arguments, const Capture& capture,
    Supervisor supervisor) {
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  g_auto(GStrv) environment = EnvironmentFor(capture);
  ChildSetUp set_up{getpid(), /*captured=*/true};
  const pid_t pid = fork();
  if (pid < 0) return ResourceExhausted("cannot start a process: {}", ErrnoText(errno));
  if (pid == 0) {
    SetUpChild(&set_up);
    dup2(capture.in, STDIN_FILENO);
    dup2(capture.out, STDOUT_FILENO);
    dup2(capture.errors, STDERR_FILENO);
    if (!capture.folder.empty() && chdir(capture.folder.c_str()) != 0) _exit(EXIT_FAILURE);
    supervisor(executable.c_str(), argv.data(), environment);
    _exit(EXIT_FAILURE);
  }
  setpgid(pid, pid);  // The group must exist before anybody signals it.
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

std::optional<ProcessEnding> Subprocess::WaitUnlessStopped(Nanos limit) {
  const Nanos start = RunningTime();
  while (!ending_ && StopSignal() == 0 && RunningTime() - start < limit) Wait(50 * kMillisecond);
  return ending_;
}

Orphans::Orphans() : spared_(ChildProcesses()) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::set<std::string> Orphans::KillAll() const {
  std::set<std::string> killed;
  // Bounded, because a process stuck inside a driver cannot be killed.
  for (const Nanos deadline = RunningTime() + 5 * kSecond; RunningTime() < deadline;) {
    std::vector<pid_t> orphans = ChildProcesses();
    std::erase_if(orphans, [&](pid_t pid) { return std::ranges::count(spared_, pid) > 0; });
    if (orphans.empty()) break;
    for (const pid_t pid : orphans) kill(pid, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    for (const pid_t pid : orphans) {
      std::string name = ReadSystemFile("/proc/" + std::to_string(pid) + "/comm");
      int status = 0;
      if (waitpid(pid, &status, WNOHANG) == pid &&
          ProcessEnding::FromWaitStatus(status).signal == SIGKILL)
        killed.insert(std::move(name));
    }
  }
  return killed;
}

absl::StatusOr<std::pair<Channel, Channel>> Channel::CreatePair() {
  std::array<int, 2> fds{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()) != 0) {
    return Internal("cannot create a socket pair: {}", ErrnoText(errno));
  }
  return std::pair(Channel(UniqueFd(fds[0])), Channel(UniqueFd(fds[1])));
}

absl::Status Channel::Send(const std::string& line) {
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = send(fd(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return Unavailable("cannot send: {}", ErrnoText(errno));
    if (sent > 0) rest.remove_prefix(sent);
  }
  return absl::OkStatus();
}

void Channel::FinishSending() { shutdown(socket_.get(), SHUT_WR); }

std::optional<std::string> Channel::Next(bool wait) {
  std::array<char, 16384> buffer{};
  size_t end = 0;
  for (size_t searched = 0; (end = received_.find('\n', searched)) == std::string::npos;) {
    searched = received_.size();
    if (closed_) return std::nullopt;
    const ssize_t count = recv(fd(), buffer.data(), buffer.size(), wait ? 0 : MSG_DONTWAIT);
    if (count > 0) {
      received_.append(buffer.data(), count);
    } else if (count < 0 && errno == EAGAIN) {
      return std::nullopt;
    } else if (count == 0 || errno != EINTR) {
      closed_ = true;
    }
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

}  // namespace xla_dev

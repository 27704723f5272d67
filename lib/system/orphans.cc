#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <sstream>
#include <thread>

#include <absl/strings/numbers.h>

#include "system/running_clock.h"
#include "system/subprocess.h"
#include "xla_dev/base/files.h"

namespace xla_dev {
namespace {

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

}  // namespace xla_dev

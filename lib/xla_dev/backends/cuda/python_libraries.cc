#include "xla_dev/backends/cuda/python_libraries.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>

#include "xla_dev/base/files.h"
#include "xla_dev/base/text.h"

namespace xla_dev::cuda {
namespace {

// The current folder could supply a module or a library, so it leaves the search path first. The
// answer has a descriptor of its own, since a start-up file may print.
constexpr int kAnswerFd = 3;
constexpr const char* kListLibraryFolders = R"(
import sys
sys.path = [folder for folder in sys.path if folder]
import os
sys.path = [folder for folder in sys.path if os.path.realpath(folder) != os.getcwd()]
import glob
with open(3, "wb") as answer:
    for folder in sys.path:
        for found in sorted(glob.glob(glob.escape(folder) + "/nvidia/*/lib/")):
            answer.write(os.fsencode(found) + b"\0")
)";

// The installed runtime has no part of lib/system, so this cannot be a Subprocess.
std::optional<pid_t> StartPython(const UniqueFd& answer) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, answer.get(), kAnswerFd);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
  std::array<const char*, 4> arguments = {"python3", "-c", kListLibraryFolders, nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &files, nullptr,
                                 const_cast<char**>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&files);
  return error == 0 ? std::optional(child) : std::nullopt;
}

std::string ReadUntilClosed(const UniqueFd& pipe, Nanos deadline) {
  std::string text;
  std::array<char, 4096> block{};
  for (Nanos now = Now(); now < deadline; now = Now()) {
    pollfd readable{pipe.get(), POLLIN, 0};
    if (poll(&readable, 1, static_cast<int>((deadline - now) / kMillisecond) + 1) <= 0) continue;
    const ssize_t size = read(pipe.get(), block.data(), block.size());
    if (size <= 0) break;
    text.append(block.data(), size);
  }
  return text;
}

}  // namespace

std::vector<std::string> AskPythonForLibraryFolders(Nanos limit) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  const UniqueFd answer(ends[0]);
  const std::optional<pid_t> python = StartPython(UniqueFd(ends[1]));
  if (!python) return {};
  std::vector<std::string> folders = Split(ReadUntilClosed(answer, Now() + limit), '\0');
  kill(*python, SIGKILL);
  while (waitpid(*python, nullptr, 0) < 0 && errno == EINTR) {
  }
  if (!folders.empty()) folders.pop_back();  // What follows the last terminator is no whole name.
  return folders;
}

}  // namespace xla_dev::cuda

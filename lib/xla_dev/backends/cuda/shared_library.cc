#include "xla_dev/backends/cuda/shared_library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <vector>

#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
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

// The library path; where pip puts NVIDIA's libraries in the active Python environment, as it does
// for JAX; and the toolkit's usual place.
std::vector<std::string> ToolkitFolders() {
  namespace fs = std::filesystem;
  std::vector<std::string> folders = {""};
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const char* const prefix = std::getenv(variable);
    if (prefix == nullptr || *prefix == '\0') continue;
    std::error_code error;
    for (const auto& python : fs::directory_iterator(fs::path(prefix) / "lib", error)) {
      for (const auto& package :
           fs::directory_iterator(python.path() / "site-packages/nvidia", error)) {
        folders.push_back(package.path() / "lib/");
      }
    }
  }
  folders.emplace_back("/usr/local/cuda/lib64/");
  return folders;
}

absl::StatusOr<SharedLibrary> OpenFirst(const std::vector<std::string>& folders,
                                        const std::vector<std::string>& names) {
  for (const std::string& folder : folders) {
    for (const std::string& name : names) {
      absl::StatusOr<SharedLibrary> library = SharedLibrary::Open((folder + name).c_str());
      if (!absl::IsNotFound(library.status())) return library;
    }
  }
  return NotFound("{} is not on the library path", names.front());
}

// Starting Python is slow, so it is the last resort and happens at most once in a process.
absl::StatusOr<SharedLibrary> OpenAnyFromToolkit(const std::vector<std::string>& names) {
  absl::StatusOr<SharedLibrary> library = OpenFirst(ToolkitFolders(), names);
  if (!absl::IsNotFound(library.status())) return library;
  static const std::vector<std::string> python_folders = AskPythonForLibraryFolders(10 * kSecond);
  return OpenFirst(python_folders, names);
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

absl::StatusOr<SharedLibrary> SharedLibrary::Open(const char* name) {
  if (void* const handle = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return SharedLibrary(handle);
  const std::string cause = dlerror();
  // The loader's message begins with whichever file it could not open.
  if (cause.starts_with(fmt::format("{}: cannot open shared object file: No such", name))) {
    return NotFound("{} is not on the library path", name);
  }
  return Unavailable("{} cannot be loaded: {}", name, cause);
}

absl::StatusOr<SharedLibrary> SharedLibrary::OpenFromDriver(const char* name) {
  absl::StatusOr<SharedLibrary> library = Open(name);
  if (!absl::IsNotFound(library.status())) return library;
  absl::StatusOr<SharedLibrary> mounted =
      Open(fmt::format("/usr/local/nvidia/lib64/{}", name).c_str());
  return absl::IsNotFound(mounted.status()) ? library : mounted;
}

absl::StatusOr<SharedLibrary> SharedLibrary::OpenSibling(const std::string& name) const {
  const link_map* loaded = nullptr;
  if (dlinfo(handle_, RTLD_DI_LINKMAP, &loaded) != 0) return Unavailable("{}", dlerror());
  return Open(std::filesystem::path(loaded->l_name).replace_filename(name).c_str());
}

absl::StatusOr<SharedLibrary> SharedLibrary::OpenFromToolkit(const char* stem, int driver_version) {
  constexpr int kOldest = 12;
  const int newest = driver_version / 1000;
  std::vector<std::string> names;
  for (int major = newest; major >= kOldest; --major)
    names.push_back(fmt::format("{}.{}", stem, major));
  if (names.empty()) return NotFound("{}.{} is not on the library path", stem, newest);
  return OpenAnyFromToolkit(names);
}

absl::StatusOr<SharedLibrary> SharedLibrary::OpenFromToolkit(const char* name) {
  return OpenAnyFromToolkit({name});
}

void* SharedLibrary::Address(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace xla_dev::cuda

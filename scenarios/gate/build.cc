#include "scenarios/gate/build.h"

#include <fcntl.h>
#include <glib.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include <absl/strings/str_replace.h>

#include "system/command_line.h"
#include "system/subprocess.h"
#include "system/supervisors.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

namespace fs = std::filesystem;

absl::Status RunShell(const SideCommand& command, const FileTracer* tracer) {
  const Orphans orphans;
  const std::vector<std::string> words = {"sh", "-ec", command.text};
  // GLib closes a descriptor once it has moved it, so it must not be given standard error itself.
  const UniqueFd log(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
  const UniqueFd nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const Subprocess::Capture capture{log.get(), log.get(), nothing.get(), command.folder};
  XLA_DEV_ASSIGN_OR_RETURN(
      std::unique_ptr<Subprocess> shell,
      tracer == nullptr
          ? Subprocess::StartCaptured("/bin/sh", words, capture)
          : Subprocess::StartSupervised("/bin/sh", words, capture, [&](auto... what_to_run) {
              tracer->RunAndExit(what_to_run...);
            }));
  const std::optional<ProcessEnding> ending = shell->WaitUnlessStopped();
  shell.reset();
  orphans.KillAll();
  if (!ending) return absl::CancelledError();
  if (ending->ToStatus().ok()) return absl::OkStatus();
  return Aborted("the build failed: {} {}, and its output is above", command.role,
                 Message(ending->ToStatus()));
}

// Under a tracer, a program gains no privileges, and LeakSanitizer refuses to run.
bool IsBrokenByATracer(const std::string& file) {
  struct stat facts{};
  return (stat(file.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) &&
          (facts.st_mode & (S_ISUID | S_ISGID)) != 0) ||
         file.find("/libasan.so") != std::string::npos;
}

// Gives sys.path. Only Python itself knows its folders where python3 is a shim, as pyenv's is.
std::string AskPythonForItsFolders() {
  const absl::StatusOr<std::string> python = FindExecutable("python3");
  const absl::StatusOr<MemoryFile> out = MemoryFile::Create();
  if (!python.ok() || !out.ok()) return "";
  const auto process = Subprocess::StartCaptured(
      *python, {*python, "-Bc", "import sys; print(*sys.path, sep=':')"}, {out->fd(), out->fd()});
  if (process.ok()) (*process)->Wait(5 * kSecond);
  return out->ReadEnd();
}

// The folders that `text` names, those above them, and the places for packages within each.
std::set<fs::path> FindEnvironmentFolders(const std::string& text) {
  std::set<fs::path> prefixes;
  for (const std::string& word :
       Split(absl::StrReplaceAll(text, {{":", "\n"}, {"=", "\n"}}), '\n')) {
    fs::path path(word);
    for (int up = 0; up < 3 && path.is_absolute(); ++up, path = path.parent_path())
      prefixes.insert(path);
  }
  std::set<fs::path> folders;
  for (const fs::path& prefix : prefixes) {
    glob_t found{};
    glob((prefix / "{.,bin,lib/node_modules,lib*/python*/*-packages}").c_str(),
         GLOB_BRACE | GLOB_ONLYDIR, nullptr, &found);
    std::error_code ignored;
    for (const char* folder : std::span(found.gl_pathv, found.gl_pathc))
      folders.insert(fs::canonical(folder, ignored));
    globfree(&found);
  }
  return folders;
}

// Replaces a checkout's path in an installed file or link, and gives whether there was one.
bool Repoint(const fs::path& path, const Checkouts& checkouts) {
  std::error_code error;
  const bool is_link = fs::is_symlink(path, error);
  if (!is_link && !fs::is_regular_file(path, error)) return false;
  std::string text =
      is_link ? fs::read_symlink(path, error).string() : ReadFile(path, kMiB).value_or("");
  // Any other file may be the user's own log of the gate.
  const bool is_installed =
      is_link || text.starts_with("#!") || path.string().find("-packages/") != std::string::npos;
  const std::string& users_tree = checkouts.users_tree().folder();
  if (!is_installed || text.find('\0') != std::string::npos ||
      absl::StrReplaceAll({{checkouts.trees().base.root, users_tree},
                           {checkouts.trees().candidate.root, users_tree}},
                          &text) == 0)
    return false;
  if (!is_link) return ReplaceFile(path, text).ok();
  fs::remove(path, error);
  fs::create_symlink(text, path, error);
  return true;
}

}  // namespace

absl::StatusOr<std::optional<std::set<std::string>>> Build(const SideCommand& command) {
  XLA_DEV_ASSIGN_OR_RETURN(const FileTracer tracer, FileTracer::Create());
  absl::Status status = RunShell(command, &tracer);
  std::set<std::string> files = tracer.Files();
  if (status.ok()) return files;
  // Where ptrace is forbidden, not even the shell is seen.
  if (!absl::IsAborted(status) ||
      (!files.empty() && std::ranges::none_of(files, IsBrokenByATracer)))
    return status;
  XLA_DEV_RETURN_IF_ERROR(RunShell(command, /*tracer=*/nullptr));
  return std::nullopt;
}

std::vector<std::string> PointInstallsAtUsersTree(const Checkouts& checkouts,
                                                  const std::vector<std::string>& commands) {
  std::string mentions = AskPythonForItsFolders();
  g_auto(GStrv) variables = g_get_environ();
  for (char** variable = variables; *variable != nullptr; ++variable)
    mentions.append("\n").append(*variable);
  for (const std::string& command : commands)
    mentions += "\n" + Join(SplitWords(command).value_or(std::vector<std::string>()), "\n");

  std::vector<std::string> changed;
  for (const fs::path& folder : FindEnvironmentFolders(mentions)) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      // pip records where a package came from, also if it copied the files.
      const fs::path path = entry->path().extension() == ".dist-info"
                                ? entry->path() / "direct_url.json"
                                : entry->path();
      struct stat facts{};
      // The kernel's files have no size. Reading one, such as /proc/kmsg, may never end.
      if (lstat(path.c_str(), &facts) == 0 && facts.st_size > 0 &&
          checkouts.lifetime().Contains(facts.st_ctim) && Repoint(path, checkouts))
        changed.push_back(path);
    }
  }
  return changed;
}

}  // namespace xla_dev::gate

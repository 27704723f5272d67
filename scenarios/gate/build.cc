#include "scenarios/gate/build.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "system/file_tracer.h"
#include "system/stop_signal.h"
#include "system/subprocess.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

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
  std::optional<ProcessEnding> ending;
  while (!ending && StopSignal() == 0) ending = shell->Wait(50 * kMillisecond);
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

}  // namespace xla_dev::gate

#include "scenarios/worker/worker_process.h"

#include <poll.h>

#include <filesystem>
#include <utility>
#include <vector>

#include <re2/re2.h>

#include "jax/jax.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

// XLA's fatal line, which a stack trace follows, or else the last line that is not chatter.
std::string LastWords(const MemoryFile& log) {
  constexpr size_t kMostLetters = 400;
  std::string words;
  for (const std::string& line : Split(log.ReadEnd(64 * kKiB), '\n')) {
    std::string fatal;
    if (RE2::PartialMatch(line, R"((?:^F\d{4} |: F ).*?\] (.*))", &fatal))
      return ": " + Printable(fatal.substr(0, kMostLetters));
    if (!RE2::PartialMatch(line, R"(^\s*$|^[IW]\d{4} |: [IW] |^WARNING: All log)"))
      words = ": " + Printable(line.substr(0, kMostLetters));
  }
  return words;
}

// The library lies beside the program in a build folder, and among its libraries once installed.
absl::StatusOr<std::string> FindPythonWorker() {
  constexpr const char* kName = "xla-dev-python-worker";
  std::error_code error;
  const auto folder = std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  for (const auto& path : {folder / kName, folder.parent_path() / "libexec/xla-dev" / kName}) {
    if (std::filesystem::exists(path, error)) return path.string();
  }
  return NotFound(
      "to use JAX, xla-dev needs the file {}, in {} or in ../libexec/xla-dev from there. Copy it "
      "along with the program, or install xla-dev",
      kName, Printable(folder.string()));
}

}  // namespace

WorkerProcess::WorkerProcess(Channel channel, Watchdog watchdog, MemoryFile log,
                             std::unique_ptr<Subprocess> process)
    : channel_(std::move(channel)),
      watchdog_(std::move(watchdog)),
      log_(std::move(log)),
      process_(std::move(process)) {}

absl::StatusOr<std::unique_ptr<WorkerProcess>> WorkerProcess::Start(const std::string& service,
                                                                    const std::string& platform) {
  // /proc/self/exe stays the same program even if it is rebuilt during the run.
  return Spawn("/proc/self/exe", {"xla-dev", kWorkerCommand, service, platform});
}

absl::StatusOr<std::unique_ptr<WorkerProcess>> WorkerProcess::Start(const std::string& service,
                                                                    const Engine& engine) {
  if (engine.kind == EngineKind::kRuntime) return Start(service, engine.platform);
  if (engine.kind == EngineKind::kPlugin) return Start(service, kNoPlatform);
  XLA_DEV_ASSIGN_OR_RETURN(const std::string library, FindPythonWorker());
  return Spawn(engine.python, {engine.python, "-c", jax::BindingScript(), library, service});
}

absl::StatusOr<std::unique_ptr<WorkerProcess>> WorkerProcess::Spawn(
    const std::string& executable, std::vector<std::string> arguments) {
  XLA_DEV_ASSIGN_OR_RETURN(auto ends, Channel::CreatePair());
  XLA_DEV_ASSIGN_OR_RETURN(Watchdog watchdog, Watchdog::Create());
  XLA_DEV_ASSIGN_OR_RETURN(MemoryFile log, MemoryFile::Create());
  XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<Subprocess> process,
                           Subprocess::Start(executable, std::move(arguments),
                                             {ends.second.fd(), watchdog.fd(), log.fd()}));
  return std::unique_ptr<WorkerProcess>(new WorkerProcess(
      std::move(ends.first), std::move(watchdog), std::move(log), std::move(process)));
}

void WorkerProcess::AwaitAny(std::span<WorkerProcess* const> workers) {
  constexpr int kMilliseconds = 100;
  std::vector<pollfd> fds;
  for (const WorkerProcess* worker : workers) fds.push_back({worker->channel_.fd(), POLLIN, 0});
  poll(fds.data(), fds.size(), kMilliseconds);
}

void WorkerProcess::SendLine(const std::string& line, Nanos timeout) {
  timeout_ = timeout;
  // The first request opens the device, which can take seconds however short the limit on cases is.
  constexpr Nanos kStartUp = 10 * kSecond;
  watchdog_.Arm(0, timeout_ + (std::exchange(asked_before_, true) ? 0 : kStartUp));
  channel_.Send(line).IgnoreError();  // Poll finds a worker that has died.
}

absl::StatusOr<std::optional<std::string>> WorkerProcess::PollLine() {
  if (std::optional<std::string> line = channel_.TryReceive()) {
    if (!line->starts_with(WorkerFailure::kMark)) return line;
    XLA_DEV_ASSIGN_OR_RETURN(const WorkerFailure failure, Decode<WorkerFailure>(line->substr(1)));
    return WithCause({failure.code, failure.message}, failure.cause);
  }
  if (channel_.closed()) {
    const absl::Status ending = process_->Wait(5 * kSecond).value_or(ProcessEnding()).ToStatus();
    return Aborted("the worker process {}{}", ending.ok() ? "stopped answering" : Message(ending),
                   LastWords(log_));
  }
  if (watchdog_.Expired()) return TimedOut(timeout_);
  return std::nullopt;
}

absl::StatusOr<std::string> WorkerProcess::AwaitLine() {
  while (StopSignal() == 0) {
    XLA_DEV_ASSIGN_OR_RETURN(std::optional<std::string> line, PollLine());
    if (line) return *std::move(line);
    WorkerProcess* const self = this;
    AwaitAny({&self, 1});
  }
  return Aborted("interrupted");
}

absl::Status WorkerProcess::Finish(Nanos limit) {
  channel_.FinishSending();
  const std::optional<ProcessEnding> ending = process_->WaitUnlessStopped(limit);
  if (StopSignal() != 0) return absl::OkStatus();
  if (!ending) return DeadlineExceeded("the worker process hung while releasing the device");
  absl::Status status = ending->ToStatus();
  if (status.ok()) return status;
  return Aborted("the worker process {} while releasing the device", Message(status));
}

}  // namespace xla_dev

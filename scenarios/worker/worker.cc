#include "scenarios/worker/worker.h"

#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdlib>

#include "scenarios/worker/worker_process.h"
#include "system/stop_signal.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev {
namespace {

void PrepareForPlugin() {
  // XLA logs freely. The parent keeps the log, for the line that says why a worker died.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    dup2(Subprocess::kFirstPassedFd + 2, stream);
  // The CPU plug-in takes each result from malloc, and whether that costs fresh pages at each step
  // is otherwise a matter of chance. The first limit is glibc's greatest, which a process with JAX
  // soon reaches by itself. The others keep freed memory.
  mallopt(M_MMAP_THRESHOLD, 32 * kMiB);
  mallopt(M_TRIM_THRESHOLD, INT32_MAX);
  mallopt(M_TOP_PAD, 64 * kMiB);
}

}  // namespace

absl::Status Worker::Run(Service service, std::string platform_name) {
  prctl(PR_SET_NAME, "xla-dev-worker");
  absl::StatusOr<Watchdog> watchdog = Watchdog::Attach(UniqueFd(Subprocess::kFirstPassedFd + 1));
  if (!watchdog.ok()) return InvalidArgument("{} is for xla-dev's own use", kWorkerCommand);
  if (platform_name == kOnPlugin) PrepareForPlugin();
  Worker worker(std::move(platform_name), *std::move(watchdog));
  OnUncaughtException(
      [&](const std::string& cause) { worker.Fail(ResourceExhausted("{}", cause)); });
  return service(worker);
}

std::optional<std::string> Worker::Receive() {
  std::optional<std::string> line = channel_.Receive();
  if (line && !platform_ && platform_name_ != kOnPlugin && platform_name_ != kNoPlatform) {
    absl::StatusOr<std::unique_ptr<Platform>> platform =
        platform_name_ == kOnSensors ? OpenAcceleratorSensors() : OpenPlatform(platform_name_);
    if (!platform.ok()) Fail(platform.status());
    platform_ = *std::move(platform);
  }
  return line;
}

absl::StatusOr<pjrt::Client*> Worker::OpenClient(const pjrt::ClientOptions& options) {
  if (client_ && options == client_options_) return client_.get();
  client_.reset();
  absl::StatusOr<std::unique_ptr<pjrt::Client>> opened = pjrt::Client::Open(options);
  XLA_DEV_RETURN_IF_ERROR(
      Annotate(opened.status(), "the plug-in " + Printable(options.plugin.path)));
  client_ = *std::move(opened);
  client_options_ = options;
  return client_.get();
}

void Worker::Fail(const absl::Status& error) {
  // To the parent, DeadlineExceeded means a worker that hung, and this one has answered.
  const absl::StatusCode code =
      absl::IsDeadlineExceeded(error) ? absl::StatusCode::kAborted : error.code();
  channel_
      .Send(WorkerFailure::kMark +
            Encode(WorkerFailure{code,
                                 absl::IsDeadlineExceeded(error) ? Cause::kTimeout : CauseOf(error),
                                 Message(error)}))
      .IgnoreError();
  std::_Exit(EXIT_FAILURE);
}

}  // namespace xla_dev

#include "scenarios/worker/worker.h"

#include <sys/prctl.h>

#include <cstdlib>

#include "scenarios/worker/worker_process.h"
#include "system/stop_signal.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev {

absl::Status Worker::Run(Service service, std::string platform_name) {
  prctl(PR_SET_NAME, "xla-dev-worker");
  absl::StatusOr<Watchdog> watchdog = Watchdog::Attach(UniqueFd(Subprocess::kFirstPassedFd + 1));
  if (!watchdog.ok()) return InvalidArgument("{} is for xla-dev's own use", kWorkerCommand);
  Worker worker(std::move(platform_name), *std::move(watchdog));
  OnUncaughtException(
      [&](const std::string& cause) { worker.Fail(ResourceExhausted("{}", cause)); });
  return service(worker);
}

std::optional<std::string> Worker::Receive() {
  std::optional<std::string> line = channel_.Receive();
  if (line && !platform_) {
    absl::StatusOr<std::unique_ptr<Platform>> platform = OpenPlatform(platform_name_);
    if (!platform.ok()) Fail(platform.status());
    platform_ = *std::move(platform);
  }
  return line;
}

void Worker::Fail(const absl::Status& error) {
  // To the parent, DeadlineExceeded means a worker that hung, and this one has answered.
  const absl::StatusCode code =
      absl::IsDeadlineExceeded(error) ? absl::StatusCode::kAborted : error.code();
  channel_.Send(WorkerFailure::kMark + Encode(WorkerFailure{code, CauseOf(error), Message(error)}))
      .IgnoreError();
  std::_Exit(EXIT_FAILURE);
}

}  // namespace xla_dev

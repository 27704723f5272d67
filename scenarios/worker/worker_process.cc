#include "scenarios/worker/worker_process.h"

#include <poll.h>

#include <utility>
#include <vector>

#include "system/stop_signal.h"
#include "xla_dev/base/status.h"

namespace xla_dev {

WorkerProcess::WorkerProcess(Channel channel, Watchdog watchdog,
                             std::unique_ptr<Subprocess> process)
    : channel_(std::move(channel)), watchdog_(std::move(watchdog)), process_(std::move(process)) {}

absl::StatusOr<std::unique_ptr<WorkerProcess>> WorkerProcess::Start() {
  ASSIGN_OR_RETURN(auto ends, Channel::CreatePair());
  ASSIGN_OR_RETURN(Watchdog watchdog, Watchdog::Create());
  // By this name, a rebuild during the run cannot put another program in the worker's place.
  ASSIGN_OR_RETURN(std::unique_ptr<Subprocess> process,
                   Subprocess::Start("/proc/self/exe", {"xla-dev", kWorkerCommand},
                                     {ends.second.fd(), watchdog.fd()}));
  return std::unique_ptr<WorkerProcess>(
      new WorkerProcess(std::move(ends.first), std::move(watchdog), std::move(process)));
}

void WorkerProcess::AwaitAny(std::span<WorkerProcess* const> workers) {
  constexpr int kMilliseconds = 100;
  std::vector<pollfd> fds;
  for (const WorkerProcess* worker : workers) fds.push_back({worker->channel_.fd(), POLLIN, 0});
  poll(fds.data(), fds.size(), kMilliseconds);
}

void WorkerProcess::Send(const Request& request) {
  timeout_ = request.timing.timeout;
  // The first request opens the device, which can take seconds however short the limit on cases is.
  constexpr Nanos kStartUp = 10 * kSecond;
  watchdog_.Arm(0, timeout_ + (std::exchange(asked_before_, true) ? 0 : kStartUp));
  channel_.Send(Encode(request)).IgnoreError();  // Poll finds a worker that has died.
}

absl::StatusOr<std::optional<Reply>> WorkerProcess::Poll() {
  if (const std::optional<std::string> line = channel_.TryReceive()) {
    ASSIGN_OR_RETURN(Reply reply, DecodeReply(*line));
    if (reply.kind == Reply::Kind::kFailed)
      return (reply.wrong_data ? DataLoss : Aborted)("{}", reply.error);
    return reply;
  }
  if (channel_.closed()) {
    const absl::Status ending = process_->Wait(5 * kSecond).value_or(absl::OkStatus());
    return Aborted("the worker process {}", ending.ok() ? "stopped answering" : Message(ending));
  }
  if (watchdog_.Expired()) return TimedOut(timeout_);
  return std::nullopt;
}

absl::StatusOr<Reply> WorkerProcess::Ask(const Request& request) {
  Send(request);
  while (StopSignal() == 0) {
    ASSIGN_OR_RETURN(std::optional<Reply> reply, Poll());
    if (reply) return *std::move(reply);
    WorkerProcess* const self = this;
    AwaitAny({&self, 1});
  }
  return Aborted("interrupted");
}

absl::Status WorkerProcess::Finish(Nanos limit) {
  channel_.FinishSending();
  for (const Nanos deadline = RunningTime() + limit; RunningTime() < deadline;) {
    if (StopSignal() != 0) return absl::OkStatus();
    const std::optional<absl::Status> ending = process_->Wait(50 * kMillisecond);
    if (!ending) continue;
    if (ending->ok()) return *ending;
    return Aborted("the worker process {} while releasing the device", Message(*ending));
  }
  return DeadlineExceeded("the worker process hung while releasing the device");
}

}  // namespace xla_dev

#include "scenarios/check/worker_pool.h"

#include "system/stop_signal.h"
#include "xla_dev/base/status.h"

namespace xla_dev::check {

std::map<int, absl::StatusOr<ProbeAnswer>> WorkerPool::Call(const std::vector<int>& devices,
                                                            ProbeCall request) {
  if (request.timeout == 0) request.timeout = timeout_;
  std::map<int, absl::StatusOr<ProbeAnswer>> answers;
  for (const int device : devices) {
    if (StopSignal() != 0) return {};
    const absl::StatusOr<WorkerProcess*> worker = WorkerFor(device);
    request.ordinal = device;
    if (worker.ok()) (*worker)->Send(request, request.timeout);
    if (!worker.ok()) answers.emplace(device, worker.status());
  }
  while (answers.size() < devices.size()) {
    std::vector<WorkerProcess*> busy;
    for (const int device : devices) {
      if (answers.contains(device)) continue;
      absl::StatusOr<std::optional<ProbeAnswer>> polled = workers_.at(device)->Poll<ProbeAnswer>();
      // A signal sent to every process ends a worker through no fault of its device.
      if (StopSignal() != 0) return answers;
      if (!polled.ok()) {
        answers.emplace(device, polled.status());
        workers_.erase(device);
      } else if (*polled) {
        answers.emplace(device, **std::move(polled));
      } else {
        busy.push_back(workers_.at(device).get());
      }
    }
    if (!busy.empty()) WorkerProcess::AwaitAny(busy);
  }
  return answers;
}

absl::StatusOr<ProbeAnswer> WorkerPool::CallOne(const ProbeCall& request) {
  XLA_DEV_ASSIGN_OR_RETURN(WorkerProcess* const worker, WorkerFor(kNoDevice));
  absl::StatusOr<ProbeAnswer> reply = worker->Ask<ProbeAnswer>(request, request.timeout);
  if (!reply.ok()) workers_.erase(kNoDevice);
  return reply;
}

absl::Status WorkerPool::Dismiss(int device) {
  const auto worker = workers_.extract(device);
  return worker && worker.mapped() ? worker.mapped()->Finish(timeout_) : absl::OkStatus();
}

absl::StatusOr<WorkerProcess*> WorkerPool::WorkerFor(int device) {
  std::unique_ptr<WorkerProcess>& worker = workers_[device];
  if (!worker) {
    XLA_DEV_ASSIGN_OR_RETURN(worker, WorkerProcess::Start(kService, platform_));
  }
  return worker.get();
}

}  // namespace xla_dev::check

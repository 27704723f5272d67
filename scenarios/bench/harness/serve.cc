#include "scenarios/bench/harness/group_runner.h"
#include "scenarios/bench/harness/protocol.h"
#include "scenarios/worker/worker_process.h"
#include "xla_dev/base/affinity.h"

namespace xla_dev::bench {
namespace {

absl::StatusOr<HelperValues> RunHelper(const Platform& platform, Request request,
                                       const std::string& role) {
  request.helper_role = role;
  XLA_DEV_ASSIGN_OR_RETURN(const auto helper, WorkerProcess::Start(kService, platform.name()));
  XLA_DEV_ASSIGN_OR_RETURN(Reply reply, helper->Ask<Reply>(request, request.timing.timeout));
  XLA_DEV_RETURN_IF_ERROR(helper->Finish());
  return std::move(reply.helper_values);
}

absl::StatusOr<Reply> RunGroup(Worker& worker, Testbed& group, const Scenario& scenario,
                               const Request& request) {
  // A failure ends the process here, before the cases' destructors can hang on a broken device.
  GroupRunner runner(group, request.timing, worker.watchdog());
  const absl::Status status =
      runner.Run(scenario, request.cases, [&](const Reply& reply) { return worker.Send(reply); });
  if (!status.ok()) worker.Fail(status);
  if (!request.timing.traces) return Reply();
  absl::StatusOr<std::vector<Timeline>> timelines = runner.Trace();
  if (!timelines.ok()) worker.Fail(timelines.status());
  return Reply{.timelines = *std::move(timelines)};
}

absl::StatusOr<Reply> Answer(Worker& worker, const Scenario& scenario, const Request& request,
                             CheckedPrograms& kept) {
  // The CPUs are bound before the device is opened, so that all threads and pages lie near it too.
  const ScopedAffinity near_device(request.cpus);
  if (scenario.engine != EngineKind::kRuntime) {
    XLA_DEV_ASSIGN_OR_RETURN(pjrt::Xla* const xla, worker.OpenXla(request.xla));
    XlaTestbed group(*xla, request.programs, kept, request.calibration);
    return RunGroup(worker, group, scenario, request);
  }
  // Each group has a backend of its own, so none inherits another's caches.
  XLA_DEV_ASSIGN_OR_RETURN(
      const std::unique_ptr<Backend> backend,
      Backend::Create(worker.platform(), {.allowed_devices = std::set{request.ordinal}}));
  RuntimeTestbed group(
      *backend,
      [&](const std::string& role) { return RunHelper(worker.platform(), request, role); },
      request.programs.empty() ? engine::ProgramSource() : request.programs.front().source,
      request.calibration, request.cluster);
  if (request.helper_role.empty()) return RunGroup(worker, group, scenario, request);
  XLA_DEV_ASSIGN_OR_RETURN(HelperValues values, scenario.helper(group, request.helper_role));
  return Reply{.helper_values = std::move(values)};
}

}  // namespace

absl::Status Serve(Worker& worker, const Catalog& catalog) {
  CheckedPrograms kept;
  return worker.Serve<Request>([&](const Request& request) {
    const std::string topic = TopicOf(request.scenario, request.xla.engine.kind);
    return Answer(worker, *std::ranges::find(catalog, topic, &Scenario::Topic), request, kept);
  });
}

}  // namespace xla_dev::bench

#include "scenarios/worker/worker.h"

#include <sys/prctl.h>

#include <algorithm>
#include <cstdlib>

#include "scenarios/bench/harness/group_runner.h"
#include "scenarios/worker/device_list.h"
#include "scenarios/worker/worker_process.h"
#include "system/channel.h"
#include "system/uncaught.h"
#include "xla_dev/base/status.h"

namespace xla_dev {
namespace {

absl::StatusOr<HelperValues> RunHelper(Request request, const std::string& role) {
  request.kind = Request::Kind::kHelper;
  request.role = role;
  ASSIGN_OR_RETURN(const std::unique_ptr<WorkerProcess> helper, WorkerProcess::Start());
  ASSIGN_OR_RETURN(Reply reply, helper->Ask(request));
  RETURN_IF_ERROR(helper->Finish());
  return std::move(reply.values);
}

class Worker {
 public:
  Worker(const Catalog& catalog, PlatformOpener open_platform, ProberMaker make_prober,
         Channel channel, Watchdog watchdog)
      : catalog_(catalog),
        open_platform_(open_platform),
        make_prober_(make_prober),
        channel_(std::move(channel)),
        watchdog_(std::move(watchdog)) {}

  absl::Status Serve() {
    OnUncaughtException([this](const std::string& cause) { Fail(ResourceExhausted("{}", cause)); });
    while (const std::optional<std::string> line = channel_.Receive()) {
      ASSIGN_OR_RETURN(const Request request, DecodeRequest(*line));
      const absl::StatusOr<Reply> reply = Answer(request);
      if (!reply.ok()) Fail(reply.status());
      RETURN_IF_ERROR(channel_.Send(Encode(*reply)));
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Reply> Answer(const Request& request) {
    if (!platform_) {
      ASSIGN_OR_RETURN(platform_, open_platform_(request.platform));
    }
    if (request.kind == Request::Kind::kProbe) {
      if (!prober_) prober_ = make_prober_(*platform_, watchdog_);
      return prober_->Answer(request);
    }
    Reply reply;
    if (request.kind == Request::Kind::kSurvey) {
      ASSIGN_OR_RETURN(reply.found, ListDevices(*platform_, request));
      return reply;
    }

    // Each group has a backend of its own, so none inherits another's caches.
    ASSIGN_OR_RETURN(
        const std::unique_ptr<Backend> backend,
        Backend::Create(*platform_, {.allowed_devices = std::set{request.ordinals.at(0)}}));
    const Scenario& scenario = *std::ranges::find(catalog_, request.scenario, &Scenario::name);
    GroupContext group(
        *backend, [&](const std::string& role) { return RunHelper(request, role); }, request.hlo);
    if (request.kind == Request::Kind::kHelper) {
      ASSIGN_OR_RETURN(reply.values, scenario.helper(group, request.role));
      return reply;
    }
    GroupRunner runner(group, request.timing, watchdog_);
    const absl::Status status = runner.Run(
        scenario, request.cases, [&](const Reply& one) { return channel_.Send(Encode(one)); });
    if (!status.ok()) Fail(status);
    if (!request.timing.traces) return reply;
    absl::StatusOr<std::vector<Timeline>> timelines = runner.Trace();
    if (!timelines.ok()) Fail(timelines.status());
    reply.timelines = *std::move(timelines);
    return reply;
  }

  // Skips the destructors: on a broken device they could hang, and hide the error.
  [[noreturn]] void Fail(const absl::Status& error) {
    channel_
        .Send(Encode(Reply{.kind = Reply::Kind::kFailed,
                           .error = Message(error),
                           .wrong_data = absl::IsDataLoss(error)}))
        .IgnoreError();
    std::_Exit(EXIT_FAILURE);
  }

  const Catalog& catalog_;
  const PlatformOpener open_platform_;
  const ProberMaker make_prober_;
  Channel channel_;
  Watchdog watchdog_;
  std::unique_ptr<Platform> platform_;
  std::unique_ptr<Prober> prober_;
};

}  // namespace

absl::Status RunWorker(const Catalog& catalog, PlatformOpener open_platform,
                       ProberMaker make_prober) {
  prctl(PR_SET_NAME, "xla-dev-worker");
  Channel channel{UniqueFd(Subprocess::kFirstPassedFd)};
  absl::StatusOr<Watchdog> watchdog = Watchdog::Attach(UniqueFd(Subprocess::kFirstPassedFd + 1));
  if (!watchdog.ok()) return InvalidArgument("{} is for xla-dev's own use", kWorkerCommand);
  return Worker(catalog, open_platform, make_prober, std::move(channel), *std::move(watchdog))
      .Serve();
}

}  // namespace xla_dev

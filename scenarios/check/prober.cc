#include "scenarios/check/device/burn_in.h"
#include "scenarios/check/device/health_watch.h"
#include "scenarios/check/device/sensor_survey.h"
#include "scenarios/check/network/all_reduce.h"
#include "scenarios/check/probes.h"
#include "system/running_clock.h"

namespace xla_dev::check {
namespace {

Reply Inventory(Platform& platform) {
  Reply reply{.found = {.platform = platform.name(), .visible = platform.device_count()},
              .installation = platform.DescribeInstallation()};
  for (int ordinal = 0; ordinal < platform.device_count(); ++ordinal) {
    // A device that cannot be identified will not open either, and is reported then.
    reply.found.devices.push_back(platform.Identify(ordinal).value_or(
        DeviceDescription{.ordinal = ordinal, .name = "unknown", .driver = "unknown"}));
  }
  return reply;
}

absl::StatusOr<Figures> AsFigures(const absl::Status& status) {
  XLA_DEV_RETURN_IF_ERROR(status);
  return Figures();
}

absl::StatusOr<Figures> AsFigures(const absl::StatusOr<double>& value) {
  XLA_DEV_RETURN_IF_ERROR(value.status());
  return Figures{*value};
}

// Runs probes in a worker, and keeps what later ones use again.
class Prober {
 public:
  explicit Prober(Worker& worker) : worker_(worker) {}

  absl::StatusOr<Reply> Answer(const Request& request) {
    // The watchdog allows a first request extra time for the driver to start, which these do not
    // need.
    if (request.probe == Probe::kNodeFiles || request.probe == Probe::kHealth)
      worker_.watchdog().Arm(0, request.timeout);
    if (request.probe == Probe::kNodeFiles)
      return Reply{.files =
                       ReadNodeFiles(request.root, static_cast<double>(request.log_age) / kSecond)};
    Platform& platform = worker_.platform();
    if (request.probe == Probe::kInventory) return Inventory(platform);
    if (request.probe == Probe::kSensors) {
      worker_.watchdog().Arm(0, request.timeout + kSecond);
      return SurveySensors(platform, request.timeout);
    }
    if (request.probe == Probe::kAllReduce || request.probe == Probe::kNetwork) {
      // The library's own limit comes first, and says more.
      worker_.watchdog().Arm(0, request.timeout + 2 * kSecond);
      XLA_DEV_ASSIGN_OR_RETURN(const Figures figures, all_reduce_.Run(platform, request));
      return Reply{figures};
    }
    if (request.probe == Probe::kHealth) {
      if (!watch_) watch_.emplace(platform.OpenMonitor(request.ordinal));
      return Reply{.gauges = watch_->Read(request.gauges)};
    }
    XLA_DEV_ASSIGN_OR_RETURN(StreamExecutor* const executor,
                             platform.ExecutorForDevice(request.ordinal));
    XLA_DEV_ASSIGN_OR_RETURN(const Figures figures, Run(request, *executor, [&] {
                               worker_.watchdog().Arm(0, request.timeout);
                             }));
    return Reply{figures, {.devices = {executor->description()}}};
  }

 private:
  using Route = VerifiedCopy::Route;

  absl::StatusOr<Figures> Run(const Request& request, StreamExecutor& executor,
                              Heartbeat heartbeat) {
    using enum Probe;
    const Nanos until = request.duration == 0 ? 0 : RunningTime() + request.duration;
    switch (request.probe) {
      case kLaunch:
        return AsFigures(ProbeLaunch(executor));
      case kOrdering:
        return AsFigures(ProbeOrdering(executor));
      case kArithmetic:
        return AsFigures(ProbeArithmetic(executor));
      case kCopies:
        return AsFigures(ProbeCopies(executor));
      case kRecovery:
        return AsFigures(ProbeRecovery(executor));
      case kMemoryPattern:
        return AsFigures(ProbeMemoryPattern(executor, request.memory_share, heartbeat));
      case kMemoryBandwidth:
        return CopyOnce(executor, nullptr, heartbeat);
      case kLaunchLatency:
        return AsFigures(ProbeLaunchLatency(executor));
      case kUpload:
      case kUploadTogether:
        return UseLink(executor, {Route::kUpload}, until, heartbeat);
      case kDownload:
      case kDownloadTogether:
        return UseLink(executor, {Route::kDownload}, until, heartbeat);
      case kDuplex:
      case kDuplexTogether:
        return UseLink(executor, {Route::kUpload, Route::kDownload}, until, heartbeat);
      case kPeer: {
        XLA_DEV_ASSIGN_OR_RETURN(StreamExecutor* const peer,
                                 worker_.platform().ExecutorForDevice(request.peer));
        XLA_DEV_ASSIGN_OR_RETURN(Figures figures, CopyOnce(executor, peer, heartbeat));
        figures.nvlink_rate = std::min(NvLinkRate(executor, *peer), NvLinkRate(*peer, executor));
        return figures;
      }
      case kBurnIn:
        return RunBurnIn(executor, request.devices, until, heartbeat);
      case kInventory:
      case kHealth:
      case kSensors:
      case kAllReduce:
      case kNetwork:
      case kNodeFiles:
      case kOpen:
      case kRelease:
        break;  // These put no work on the device.
    }
    return Figures();
  }

  double NvLinkRate(const StreamExecutor& from, const StreamExecutor& to) {
    const auto [monitor, is_new] = monitors_.try_emplace(from.description().ordinal);
    if (is_new) monitor->second = worker_.platform().OpenMonitor(monitor->first);
    if (!monitor->second.ok()) return 0;
    return (*monitor->second)->NvLinkRateTo(to.description().pci_address).value_or(0);
  }

  static absl::StatusOr<std::unique_ptr<VerifiedCopy>> LargeCopy(StreamExecutor& executor,
                                                                 Route route,
                                                                 StreamExecutor* peer = nullptr) {
    const int64_t bytes = LargeCopyBytes(executor.description(), route);
    XLA_DEV_ASSIGN_OR_RETURN(auto copy, VerifiedCopy::Create(executor, route, bytes, peer));
    XLA_DEV_RETURN_IF_ERROR(copy->Prepare());
    return copy;
  }

  // To `peer`, or without one within the device.
  static absl::StatusOr<Figures> CopyOnce(StreamExecutor& executor, StreamExecutor* peer,
                                          Heartbeat heartbeat) {
    XLA_DEV_ASSIGN_OR_RETURN(const bool direct,
                             peer != nullptr ? executor.EnablePeerAccess(*peer) : false);
    XLA_DEV_ASSIGN_OR_RETURN(
        const auto copy,
        LargeCopy(executor, peer != nullptr ? Route::kToPeer : Route::kOnDevice, peer));
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<double> rates,
                             ProbeBandwidth({copy.get()}, 0, heartbeat));
    return Figures{.value = rates.back(), .direct = direct};
  }

  // The copies are kept, and made ready for next time, so that devices which are asked together
  // start together.
  absl::StatusOr<Figures> UseLink(StreamExecutor& executor, std::initializer_list<Route> routes,
                                  Nanos until, Heartbeat heartbeat) {
    if (!upload_) {
      XLA_DEV_ASSIGN_OR_RETURN(upload_, LargeCopy(executor, Route::kUpload));
      XLA_DEV_ASSIGN_OR_RETURN(download_, LargeCopy(executor, Route::kDownload));
    }
    std::vector<VerifiedCopy*> copies;
    for (const Route route : routes)
      copies.push_back((route == Route::kUpload ? upload_ : download_).get());
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<double> rates,
                             ProbeBandwidth(copies, until, heartbeat));
    for (VerifiedCopy* copy : copies) XLA_DEV_RETURN_IF_ERROR(copy->Prepare());
    return Figures{rates.back(), rates[0], rates[1], NumaNodeOf(upload_->host_side())};
  }

  // Its copies go to the device that follows it in `ring`.
  absl::StatusOr<Figures> RunBurnIn(StreamExecutor& executor, const std::vector<int>& ring,
                                    Nanos until, Heartbeat heartbeat) {
    if (!burn_in_) {
      const int next = ring.size() > 1 ? NextInRing(ring, executor.ordinal()) : -1;
      // A device in exclusive mode does not open for a second process.
      StreamExecutor* const peer =
          next < 0 ? nullptr : worker_.platform().ExecutorForDevice(next).value_or(nullptr);
      XLA_DEV_ASSIGN_OR_RETURN(burn_in_, BurnIn::Create(executor, peer, heartbeat));
    }
    return burn_in_->RunUntil(until, heartbeat);
  }

  Worker& worker_;
  std::optional<HealthWatch> watch_;
  std::map<int, absl::StatusOr<std::unique_ptr<HealthMonitor>>> monitors_;
  std::unique_ptr<VerifiedCopy> upload_;
  std::unique_ptr<VerifiedCopy> download_;
  std::unique_ptr<BurnIn> burn_in_;
  AllReduceProbe all_reduce_;
};

}  // namespace

absl::Status Serve(Worker& worker) {
  Prober prober(worker);
  return worker.Serve<Request>([&](const Request& request) { return prober.Answer(request); });
}

}  // namespace xla_dev::check

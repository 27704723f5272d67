#include <map>

#include "scenarios/check/device/burn_in.h"
#include "scenarios/check/device/health_watch.h"
#include "scenarios/check/device/probes.h"
#include "system/running_clock.h"

namespace xla_dev {
namespace {

// A probe's main figure is its reply's "value".
class DeviceProber final : public Prober {
 public:
  DeviceProber(Platform& platform, Watchdog& watchdog) : platform_(platform), watchdog_(watchdog) {}

  absl::StatusOr<Reply> Answer(const Request& request) override {
    if (request.role == "inventory") return Inventory();
    const int ordinal = request.ordinals.at(0);
    if (request.role == "gauges") {
      if (!watch_) watch_.emplace(platform_.OpenMonitor(ordinal));
      return Reply{.gauges = watch_->Read(static_cast<int>(request.values.at("gauges")))};
    }
    ASSIGN_OR_RETURN(StreamExecutor* const executor, platform_.ExecutorForDevice(ordinal));
    if (request.role == "open") return Reply{.found = {.devices = {executor->description()}}};
    Reply reply;
    ASSIGN_OR_RETURN(reply.values,
                     Probe(request, *executor, [&] { watchdog_.Arm(0, request.timing.timeout); }));
    return reply;
  }

 private:
  using Route = VerifiedCopy::Route;

  Reply Inventory() {
    Reply reply{.found = {.platform = platform_.name(), .visible = platform_.device_count()},
                .installation = platform_.DescribeInstallation()};
    for (int ordinal = 0; ordinal < platform_.device_count(); ++ordinal) {
      // One that will not say who it is will not open either, which is where it fails.
      reply.found.devices.push_back(platform_.Identify(ordinal).value_or(
          DeviceDescription{.ordinal = ordinal, .name = "unknown", .driver = "unknown"}));
    }
    return reply;
  }

  absl::StatusOr<HelperValues> Probe(const Request& request, StreamExecutor& executor,
                                     Heartbeat heartbeat) {
    const std::map<std::string, absl::Status (*)(StreamExecutor&)> proofs = {
        {"launch", ProbeLaunch},
        {"ordering", ProbeOrdering},
        {"arithmetic", ProbeArithmetic},
        {"copies", ProbeCopies},
        {"recovery", ProbeRecovery}};
    const auto value = [](const absl::StatusOr<double>& figure) -> absl::StatusOr<HelperValues> {
      RETURN_IF_ERROR(figure.status());
      return HelperValues{{"value", *figure}};
    };
    const std::string& role = request.role;
    const Nanos until = request.values.contains("nanos")
                            ? RunningTime() + static_cast<Nanos>(request.values.at("nanos"))
                            : 0;
    if (proofs.contains(role)) {
      RETURN_IF_ERROR(proofs.at(role)(executor));
      return HelperValues();
    }
    if (role == "memory_pattern")
      return value(ProbeMemoryPattern(executor, request.values.at("share"), heartbeat));
    if (role == "launch_latency") return value(ProbeLaunchLatency(executor));
    if (role == "memory_bandwidth") return CopyOnce(executor, Route::kOnDevice, nullptr, heartbeat);
    if (role == "peer") return CopyToPeer(executor, request.ordinals.at(1), heartbeat);
    if (role != "burn_in") return UseLink(executor, role, until, heartbeat);
    if (!burn_in_) {
      ASSIGN_OR_RETURN(burn_in_, BurnIn::Create(executor));
    }
    const Nanos start = RunningTime();
    ASSIGN_OR_RETURN(HelperValues values, value(burn_in_->RunUntil(until, heartbeat)));
    values["nanos"] = static_cast<double>(RunningTime() - start);
    return values;
  }

  static absl::StatusOr<std::unique_ptr<VerifiedCopy>> LargeCopy(StreamExecutor& executor,
                                                                 Route route,
                                                                 StreamExecutor* peer) {
    ASSIGN_OR_RETURN(
        auto copy,
        VerifiedCopy::Create(executor, route, LargeCopyBytes(executor.description(), route), peer));
    RETURN_IF_ERROR(copy->Prepare());
    return copy;
  }

  static absl::StatusOr<HelperValues> CopyOnce(StreamExecutor& executor, Route route,
                                               StreamExecutor* peer, Heartbeat heartbeat) {
    ASSIGN_OR_RETURN(const std::unique_ptr<VerifiedCopy> copy, LargeCopy(executor, route, peer));
    ASSIGN_OR_RETURN(const std::vector<double> rates, ProbeBandwidth({copy.get()}, 0, heartbeat));
    return HelperValues{{"value", rates.back()}};
  }

  absl::StatusOr<HelperValues> CopyToPeer(StreamExecutor& executor, int ordinal,
                                          Heartbeat heartbeat) {
    ASSIGN_OR_RETURN(StreamExecutor* const peer, platform_.ExecutorForDevice(ordinal));
    ASSIGN_OR_RETURN(const bool direct, executor.EnablePeerAccess(*peer));
    ASSIGN_OR_RETURN(HelperValues values, CopyOnce(executor, Route::kToPeer, peer, heartbeat));
    values["direct"] = direct ? 1 : 0;
    return values;
  }

  // The copies are kept, and made ready for next time, so that devices which are asked together
  // start together.
  absl::StatusOr<HelperValues> UseLink(StreamExecutor& executor, const std::string& role,
                                       Nanos until, Heartbeat heartbeat) {
    if (!upload_) {
      ASSIGN_OR_RETURN(upload_, LargeCopy(executor, Route::kUpload, nullptr));
      ASSIGN_OR_RETURN(download_, LargeCopy(executor, Route::kDownload, nullptr));
    }
    std::vector<VerifiedCopy*> copies;
    if (!role.starts_with("download")) copies.push_back(upload_.get());
    if (!role.starts_with("upload")) copies.push_back(download_.get());
    ASSIGN_OR_RETURN(const std::vector<double> rates, ProbeBandwidth(copies, until, heartbeat));
    for (VerifiedCopy* copy : copies) RETURN_IF_ERROR(copy->Prepare());
    HelperValues values = {{"value", rates.back()}};
    if (copies.size() > 1) values.insert({{"up", rates[0]}, {"down", rates[1]}});
    if (const std::optional<int> node = NumaNodeOf(upload_->host_side()))
      values["numa_node"] = *node;
    return values;
  }

  Platform& platform_;
  Watchdog& watchdog_;
  std::optional<HealthWatch> watch_;
  std::unique_ptr<VerifiedCopy> upload_;
  std::unique_ptr<VerifiedCopy> download_;
  std::unique_ptr<BurnIn> burn_in_;
};

}  // namespace

std::unique_ptr<Prober> MakeProber(Platform& platform, Watchdog& watchdog) {
  return std::make_unique<DeviceProber>(platform, watchdog);
}

}  // namespace xla_dev

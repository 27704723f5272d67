#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "scenarios/check/probe.h"
#include "scenarios/worker/worker_process.h"

namespace xla_dev::check {

// A worker process for each device, started when it is first asked for something.
class WorkerPool {
 public:
  static constexpr int kNoDevice = -1;  // The worker that AskAbout asks.

  WorkerPool(std::string platform, Nanos timeout)
      : platform_(std::move(platform)), timeout_(timeout) {}

  // Asks all at once. A worker that fails, dies or hangs is ended, and the others go on. After a
  // stop signal the answers that are outstanding are left out. A `timeout` of 0 is the pool's.
  template <typename Probe>
  auto Ask(const std::vector<int>& devices, const Probe& probe, Nanos timeout = 0) {
    std::map<int, absl::StatusOr<typename Probe::Reply>> replies;
    for (const auto& [device, answer] : Call(devices, ProbeCall::Of(probe, timeout)))
      replies.emplace(device, ReplyIn<Probe>(answer));
    return replies;
  }

  // Asks one worker, whichever devices the probe is about.
  template <typename Probe>
  absl::StatusOr<typename Probe::Reply> AskAbout(const Probe& probe, int ordinal = 0) {
    ProbeCall call = ProbeCall::Of(probe, timeout_);
    call.ordinal = ordinal;
    return ReplyIn<Probe>(CallOne(call));
  }

  // Lets a worker release its device and exit.
  absl::Status Dismiss(int device);

 private:
  template <typename Probe>
  static absl::StatusOr<typename Probe::Reply> ReplyIn(const absl::StatusOr<ProbeAnswer>& answer) {
    XLA_DEV_RETURN_IF_ERROR(answer.status());
    return Decode<typename Probe::Reply>(answer->reply);
  }

  std::map<int, absl::StatusOr<ProbeAnswer>> Call(const std::vector<int>& devices,
                                                  ProbeCall request);
  absl::StatusOr<ProbeAnswer> CallOne(const ProbeCall& request);
  absl::StatusOr<WorkerProcess*> WorkerFor(int device);

  const std::string platform_;
  const Nanos timeout_;
  std::map<int, std::unique_ptr<WorkerProcess>> workers_;
};

}  // namespace xla_dev::check

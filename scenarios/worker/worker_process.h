#pragma once

#include <memory>
#include <optional>
#include <span>

#include <absl/status/statusor.h>

#include "scenarios/worker/worker.h"

namespace xla_dev {

// A parent's handle on a worker, which it kills on destruction. Only workers touch a device, so
// whatever happens to one, the parent lives to report it.
class WorkerProcess {
 public:
  // `service` names what the worker answers; app/services.h has the list.
  static absl::StatusOr<std::unique_ptr<WorkerProcess>> Start(const std::string& service,
                                                              const std::string& platform);
  // A worker for JAX is the user's Python, which loads xla-dev's code as a library.
  static absl::StatusOr<std::unique_ptr<WorkerProcess>> Start(const std::string& service,
                                                              const Engine& engine);

  // Returns when one of them may have replied, a signal has come, or a tenth of a second is over.
  static void AwaitAny(std::span<WorkerProcess* const> workers);

  template <typename Request>
  void Send(const Request& request, Nanos timeout) {
    SendLine(Encode(request), timeout);
  }

  // The next reply, if one has arrived. A failure, a crash and a timeout are all errors, after
  // which the worker is of no more use.
  template <typename Reply>
  absl::StatusOr<std::optional<Reply>> Poll() {
    XLA_DEV_ASSIGN_OR_RETURN(const std::optional<std::string> line, PollLine());
    if (!line) return std::nullopt;
    return Decode<Reply>(*line);
  }

  // Sends a request that has a single reply, and waits for it. A stop signal gives Aborted.
  template <typename Reply, typename Request>
  absl::StatusOr<Reply> Ask(const Request& request, Nanos timeout) {
    Send(request, timeout);
    XLA_DEV_ASSIGN_OR_RETURN(const std::string line, AwaitLine());
    return Decode<Reply>(line);
  }

  // The case that the last error belongs to.
  size_t active_case() const { return watchdog_.active_case(); }

  // What XLA has printed so far.
  std::string ReadLog() const { return log_.ReadEnd(); }

  // Lets the worker release its device and exit.
  absl::Status Finish(Nanos limit = 30 * kSecond);

 private:
  WorkerProcess(Channel channel, Watchdog watchdog, MemoryFile log,
                std::unique_ptr<Subprocess> process);

  static absl::StatusOr<std::unique_ptr<WorkerProcess>> Spawn(const std::string& executable,
                                                              std::vector<std::string> arguments);
  void SendLine(const std::string& line, Nanos timeout);
  absl::StatusOr<std::optional<std::string>> PollLine();
  absl::StatusOr<std::string> AwaitLine();

  Channel channel_;
  Watchdog watchdog_;
  MemoryFile log_;  // What XLA prints.
  Nanos timeout_ = 0;
  bool asked_before_ = false;
  std::unique_ptr<Subprocess> process_;
};

}  // namespace xla_dev

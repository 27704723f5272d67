#pragma once

#include <memory>
#include <optional>
#include <span>

#include <absl/status/statusor.h>

#include "scenarios/worker/protocol.h"
#include "scenarios/worker/watchdog.h"
#include "system/channel.h"
#include "system/subprocess.h"

namespace xla_dev {

// The argument that makes this executable a worker.
inline constexpr const char* kWorkerCommand = "internal-worker";

// A parent's handle on a worker, which it kills on destruction. Only workers touch a device, so
// whatever happens to one, the parent lives to report it.
class WorkerProcess {
 public:
  static absl::StatusOr<std::unique_ptr<WorkerProcess>> Start();

  // Returns when one of them may have replied, a signal has come, or a tenth of a second is over.
  static void AwaitAny(std::span<WorkerProcess* const> workers);

  void Send(const Request& request);

  // The next reply, if one has arrived. A failure, a crash and a timeout are all errors, after
  // which the worker is of no more use.
  absl::StatusOr<std::optional<Reply>> Poll();

  // Sends a request that has a single reply, and waits for it. A stop signal makes that Aborted.
  absl::StatusOr<Reply> Ask(const Request& request);

  // The case that the last error belongs to.
  size_t active_case() const { return watchdog_.active_case(); }

  // Lets the worker release its device and exit.
  absl::Status Finish(Nanos limit = 30 * kSecond);

 private:
  WorkerProcess(Channel channel, Watchdog watchdog, std::unique_ptr<Subprocess> process);

  Channel channel_;
  Watchdog watchdog_;
  Nanos timeout_ = 0;
  bool asked_before_ = false;
  std::unique_ptr<Subprocess> process_;
};

}  // namespace xla_dev

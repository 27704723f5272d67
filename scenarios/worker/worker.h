#pragma once

#include "scenarios/worker/engine.h"
#include "scenarios/worker/messages.h"
#include "scenarios/worker/watchdog.h"
#include "system/channel.h"
#include "system/subprocess.h"
#include "xla_dev/stream_executor/platform.h"

namespace xla_dev {

// In place of a platform's name, these ask for a worker that opens no platform, or only its
// sensors.
inline constexpr const char* kNoPlatform = "none";
inline constexpr const char* kOnSensors = "sensors";

// The inside of a process that WorkerProcess started.
class Worker {
 public:
  using Service = absl::Status (*)(Worker&);

  // Runs `service` until the parent has no more requests. An error means that no parent is there to
  // be told.
  static absl::Status Run(Service service, std::string platform_name);

  // Sends what `answer` gives for each request. An error of `answer` ends the process.
  template <typename Request, typename Answer>
  absl::Status Serve(const Answer& answer) {
    while (const std::optional<std::string> line = Receive()) {
      XLA_DEV_ASSIGN_OR_RETURN(const Request request, Decode<Request>(*line));
      const auto reply = answer(request);
      if (!reply.ok()) Fail(reply.status());
      XLA_DEV_RETURN_IF_ERROR(Send(*reply));
    }
    return absl::OkStatus();
  }

  template <typename Reply>
  absl::Status Send(const Reply& reply) {
    return channel_.Send(Encode(reply));
  }
  // Tells the parent and exits. It skips the destructors: on a broken device they could hang.
  [[noreturn]] void Fail(const absl::Status& error);

  // Valid from the first request on.
  Platform& platform() const { return *platform_; }
  // Opens XLA, or reuses it if the options are the same. JAX keeps the first options of a process.
  absl::StatusOr<pjrt::Xla*> OpenXla(const XlaOptions& options);
  Watchdog& watchdog() { return watchdog_; }

 private:
  Worker(std::string platform_name, Watchdog watchdog)
      : platform_name_(std::move(platform_name)), watchdog_(std::move(watchdog)) {}
  std::optional<std::string> Receive();

  const std::string platform_name_;
  Channel channel_{UniqueFd(Subprocess::kFirstPassedFd)};
  Watchdog watchdog_;
  std::unique_ptr<Platform> platform_;
  XlaOptions xla_options_;
  std::unique_ptr<pjrt::Xla> xla_;
};

}  // namespace xla_dev

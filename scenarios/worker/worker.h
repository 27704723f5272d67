#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "pjrt/client.h"
#include "reports/model/context.h"
#include "scenarios/worker/messages.h"
#include "system/running_clock.h"
#include "system/subprocess.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/base/files.h"
#include "xla_dev/stream_executor/platform.h"

namespace xla_dev {

// What runs a worker's work, with all that is needed to start it.
struct Engine {
  bool operator==(const Engine&) const = default;

  EngineKind kind = EngineKind::kRuntime;
  // One of the runtime's platforms, or empty for the default. JAX must use the same hardware.
  std::string platform;
  pjrt::Plugin plugin;  // For kPlugin.
  std::string python;   // For kJax: the interpreter's path.
};

// Real XLA on some of an engine's devices.
struct XlaOptions {
  bool operator==(const XlaOptions&) const = default;

  Engine engine;
  int first_device = 0;
  int devices = 1;  // 0 for all that there are.
};

// Which case a worker is running, and until when it may. The parent reads this from shared memory,
// because a message would wake it in the middle of a measurement.
class Watchdog {
 public:
  static absl::StatusOr<Watchdog> Create();
  static absl::StatusOr<Watchdog> Attach(UniqueFd memory);

  int fd() const { return memory_.get(); }

  void Arm(size_t active_case, Nanos time_left) {
    page_->deadline = Now() + time_left;
    page_->active_case = active_case;
  }
  size_t active_case() const { return page_->active_case; }
  // The parent calls this. Time while it was stopped does not count, as the worker was stopped too.
  bool Expired();

 private:
  struct Page {
    std::atomic<Nanos> deadline;
    std::atomic<size_t> active_case;
  };
  Watchdog(UniqueFd memory, Page* page);

  UniqueFd memory_;
  std::shared_ptr<Page> page_;
  Nanos stopped_ = StoppedTime();  // When the parent last looked.
};

// The error of a case that has used up its time.
absl::Status TimedOut(Nanos timeout);

// The argument that makes this executable a worker.
inline constexpr const char* kWorkerCommand = "internal-worker";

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

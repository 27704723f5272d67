#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "scenarios/check/probes.h"
#include "scenarios/worker/worker_process.h"

namespace xla_dev::check {

// A worker process for each device, started when it is first asked for something.
class WorkerPool {
 public:
  static constexpr int kNoDevice = -1;  // The worker that AskAbout asks.

  WorkerPool(std::string platform, Nanos timeout)
      : platform_(std::move(platform)), timeout_(timeout) {}

  // Asks all at once. A worker that fails, dies or hangs is ended, and the others go on. After a
  // stop signal the answers that are outstanding are left out.
  std::map<int, absl::StatusOr<Reply>> Ask(const std::vector<int>& devices, Request request);

  // Asks one worker, whichever devices the probe is about.
  absl::StatusOr<Reply> AskAbout(Request request);

  // Lets a worker release its device and exit.
  absl::Status Dismiss(int device);

 private:
  absl::StatusOr<WorkerProcess*> WorkerFor(int device);

  const std::string platform_;
  const Nanos timeout_;
  std::map<int, std::unique_ptr<WorkerProcess>> workers_;
};

}  // namespace xla_dev::check

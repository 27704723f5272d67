#pragma once

#include <memory>
#include <string_view>

#include <absl/status/statusor.h>

#include "scenarios/bench/harness/scenario.h"
#include "scenarios/worker/protocol.h"
#include "scenarios/worker/watchdog.h"
#include "xla_dev/stream_executor/platform.h"

namespace xla_dev {

using PlatformOpener = absl::StatusOr<std::unique_ptr<Platform>> (*)(std::string_view name);

// Answers the requests that `check` makes of one worker.
class Prober {
 public:
  virtual ~Prober() = default;
  virtual absl::StatusOr<Reply> Answer(const Request& request) = 0;
};
using ProberMaker = std::unique_ptr<Prober> (*)(Platform& platform, Watchdog& watchdog);

// The life of a process started by WorkerProcess: it answers requests until there are no more.
// An error means that no parent is there to be told.
absl::Status RunWorker(const Catalog& catalog, PlatformOpener open_platform,
                       ProberMaker make_prober);

}  // namespace xla_dev

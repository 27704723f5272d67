#pragma once

#include <memory>
#include <string>
#include <vector>

#include "app/run/time_limit.h"
#include "xla_dev/base/timeline.h"
#include "xla_dev/hlo/module.h"
#include "xla_dev/runtime/backend.h"
#include "xla_dev/shape/literal.h"

namespace xla_dev {

// What `run` does on the device.
struct DeviceRun {
  struct Options {
    bool must_compile = false;
    bool traces = false;  // A second run, so that the first one's time is its own.
  };

  // Uploads, compiles or else evaluates, and downloads. `limit` hears of each stage.
  static absl::StatusOr<DeviceRun> Perform(Backend& backend,
                                           const std::shared_ptr<const HloModule>& module,
                                           std::vector<Literal> inputs, const Options& options,
                                           TimeLimit& limit);

  std::vector<Literal> outputs;
  std::string how;  // "compiled for host:0 in…"
  Timeline timeline;
};

}  // namespace xla_dev

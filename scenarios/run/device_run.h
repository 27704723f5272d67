#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "scenarios/workloads/array_files.h"
#include "xla_dev/base/timeline.h"
#include "xla_dev/hlo/module.h"
#include "xla_dev/runtime/backend.h"
#include "xla_dev/shape/literal.h"

namespace xla_dev::run {

// What `run` does on the device.
struct DeviceRun {
  enum class Stage : uint8_t { kUploading, kCompiling, kEvaluating, kRunning, kDownloading };
  using StageObserver = absl::FunctionRef<void(Stage)>;

  struct Options {
    bool must_compile = false;
    bool traces = false;  // A second run, so that the first one's time is its own.
  };

  // Uploads, compiles or else evaluates, and downloads.
  static absl::StatusOr<DeviceRun> Perform(Backend& backend,
                                           const std::shared_ptr<const HloModule>& module,
                                           std::vector<Literal> inputs, const Options& options,
                                           StageObserver on_stage);

  std::vector<Literal> outputs;
  std::string how;  // "compiled for host:0 in…"
  Timeline timeline;
};

// The device that is named, or else the first that is usable.
absl::StatusOr<std::unique_ptr<Backend>> OpenOneDevice(Platform& platform,
                                                       const std::vector<int>& named);

// Makes the folder, and gives the paths of out0.npy and so on. Refuses a folder in which an earlier
// run's further outputs would be taken for this one's.
absl::StatusOr<std::vector<std::string>> PrepareOutputs(const std::string& folder, size_t count);

// Its first few elements.
std::string Preview(const Literal& array);

}  // namespace xla_dev::run

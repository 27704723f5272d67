#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "pjrt/program.h"
#include "xla_dev/base/timeline.h"
#include "xla_dev/stream_executor/device_description.h"

namespace xla_dev::pjrt {

struct XlaDescription {
  std::string platform;
  std::string platform_version;
  std::string jaxlib_version;     // Empty for a plug-in.
  std::string api_version;        // The version of a plug-in's C API.
  std::string stablehlo_version;  // Empty if it is not known.
  bool has_profiler = false;
  std::vector<DeviceDescription> devices;  // Calls name a device by its index here.
};

// The costs of one run on all the devices, by XLA's analysis. Each is 0 where XLA does not say.
struct Costs {
  double flops = 0;
  double bytes = 0;
  int64_t memory = 0;  // On one device: arguments, results and temporary arrays.
};

struct Executable {
  std::shared_ptr<void> handle;  // Only the Xla that compiled it knows what this is.
  int devices = 1;
  Signature signature;
  Costs costs;
  Nanos compile_time = 0;
};

// One array, split into the part that each device takes.
using Shards = std::vector<Literal>;

class Stepper;

// Real XLA, reached through a PJRT plug-in or through jaxlib. It may abort or hang, so only a
// worker process opens it. What it makes must not outlive it.
class Xla {
 public:
  virtual ~Xla() = default;

  virtual const XlaDescription& description() const = 0;

  // Compiles for as many devices as the program needs.
  virtual absl::StatusOr<Executable> Compile(const Program& program, const Flags& flags) = 0;
  // The program as StableHLO text. Unimplemented if its form cannot be converted.
  virtual absl::StatusOr<Program> AsText(const Program& program) = 0;

  // Makes a whole, row-major array ready for uploading.
  virtual absl::StatusOr<Shards> Distribute(const Placement& placement,
                                            const Literal& array) const = 0;
  // Without `carries_state`, the caller uploads what the program donates before each step.
  virtual absl::StatusOr<std::unique_ptr<Stepper>> NewStepper(const Executable& executable,
                                                              bool carries_state) = 0;

  // What XLA's profiler collects during `work`. The description must say that it has one.
  virtual absl::StatusOr<std::string> Collect(absl::FunctionRef<absl::Status()> work) = 0;
  // The operations that ran during `work`. Without a profiler, one span stands for them all.
  absl::StatusOr<Timeline> Profile(absl::FunctionRef<absl::Status()> work, size_t most_spans);
};

// Fills in the cores and the memory of a device that is the host's CPU.
void DescribeHostDevice(DeviceDescription& device);

}  // namespace xla_dev::pjrt

#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "pjrt/profile/module_facts.h"
#include "xla_dev/base/timeline.h"

namespace xla_dev::pjrt {

// One profile of XLA's, summed up. Times are in seconds, and those of several devices are added.
struct Capture {
  struct Operation {
    std::string name;
    InstructionFacts facts;
    double seconds = 0;  // Without the operations inside it. Those that share a CPU share the time.
    double count = 0;
    double longest = 0;  // The seconds of its slowest run.
  };
  struct Program {
    uint64_t id = 0;
    std::string name;  // Empty for the kernels and copies that belong to no program.
    int devices = 1;
    double seconds = 0;
    double runs = 0;  // On each device. The first and the last may be cut short.
    std::vector<Operation> operations;
  };
  // The calls of one jitted function that did not compile.
  struct Calls {
    double count = 0;
    double seconds = 0;
    double idle_seconds = 0;    // The part in which no device had work.
    double inline_seconds = 0;  // The part in which the calling thread ran the program itself.
  };

  // A call or an operation, for a picture of a few steps.
  struct Moment {
    std::string lane;
    std::string name;
    double start = 0;
    double end = 0;
  };

  std::vector<Program> programs;
  std::map<std::string, Calls> calls;  // By FunctionOfProgram.
  double seconds = 0;
  double busy_seconds = 0;  // While any device had work.
  double lowering_seconds = 0;
  double compiling_seconds = 0;
  double upload_seconds = 0;
  std::string device_name;  // Empty for a CPU.
  double peak_flops = 0;    // Each of these is a second, and 0 if the profile does not say.
  double peak_bytes = 0;
  std::vector<Moment> last_steps;
};

// Reads the profiles of one process. A later one may lack the modules that an earlier one had.
class CaptureReader {
 public:
  struct Module {
    // Parses the module when it is first asked for, since most are never needed.
    const ModuleFacts& facts();

    std::string name;
    std::string proto;
    std::vector<std::string> own_packages;
    std::optional<ModuleFacts> parsed;
  };

  // An operation's line may lie in one of `own_packages`, although those are installed.
  explicit CaptureReader(std::vector<std::string> own_packages = {})
      : own_packages_(std::move(own_packages)) {}

  // DataLoss if the bytes are no profile, or a damaged one.
  absl::StatusOr<Capture> Read(std::string_view bytes);

  std::map<uint64_t, Module> modules;  // By their programs' ids.

 private:
  std::vector<std::string> own_packages_;
};

// A profile's first operations, for a trace.
absl::StatusOr<Timeline> ReadTimeline(std::string_view profile, size_t most_spans);

// One spelling for "train_step", "jit_train_step" and "jit(train_step)".
std::string FunctionOfProgram(std::string_view name);

// The options with which a plug-in's profiler is started.
std::string WriteProfileOptions();

}  // namespace xla_dev::pjrt

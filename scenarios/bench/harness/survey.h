#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/bench/harness/selection.h"

namespace xla_dev::bench {

// What `bench` has to find out before it can plan.
struct Survey {
  struct Request {
    Engine engine;
    DeviceRequest devices;
    Nanos timeout = 0;  // For each program. 0 means the default.
    bool measures_peaks = false;
    std::function<void(const std::string& activity)> observer;
  };

  // A device that was asked for has to work. One that the default passed over gets a warning. On
  // XLA the programs are tried: the error is InvalidArgument if XLA refuses or ignores a flag, or
  // refuses every program. A program that fails beside others, or crashes or hangs, costs only its
  // own cases.
  static absl::StatusOr<Survey> Take(const Request& request, const Selection& selection,
                                     std::vector<UserProgram> programs);

  // At least 1.
  int MostDevicesOfPrograms() const;

  DeviceList found;
  bool has_own_devices = true;  // The runtime can use the devices too.
  std::optional<engine::XlaSurvey> xla;
  std::vector<UserProgram> programs;
  engine::Peaks peaks;
  ClusterSetup cluster;
  std::vector<std::string> warnings;
};

// The survey of a module for the runtime's own compiler, which needs no device. A module that the
// compiler cannot take is an error.
absl::StatusOr<engine::ProgramSurvey> SurveyOnRuntime(const engine::ProgramSource& source);

// Adds what to do instead, if the error is that a module does not compile.
absl::Status ExplainUncompiled(const absl::Status& error);

}  // namespace xla_dev::bench

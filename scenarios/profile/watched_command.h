#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/profile/recorder.h"
#include "system/subprocess.h"

namespace xla_dev::profile {

struct WatchOptions {
  std::vector<std::string> command;
  std::optional<Nanos> duration;
  std::string save_folder;  // Where the shim may write programs with their data. Empty for nowhere.
  bool moves_output = false;  // The command's standard output goes to standard error.
};

struct WatchedRun {
  Recorder recorder;
  int pid = 0;
  double started = 0;  // In seconds, by the monotonic clock.
  double ended = 0;
  ProcessEnding ending;
  bool reached_duration = false;
  std::vector<Recording> recordings;  // One for each process that imported JAX.
};

// Runs the command as a shell would, with the shim in every Python below it. The command has this
// process's terminal and streams, and gets the signals that are sent to this process alone.
absl::StatusOr<WatchedRun> RunWatched(const WatchOptions& options);

}  // namespace xla_dev::profile

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/cli/device_options.h"
#include "pjrt/client.h"
#include "scenarios/plugin/program_file.h"
#include "xla_dev/base/timeline.h"

// What `run` does alike for real XLA and for the runtime's own compiler.
namespace xla_dev::run {

struct RunOptions {
  plugin::ProgramFile file;
  std::string output_folder;
  uint64_t seed = 0;
  bool must_compile = false;
  std::optional<std::string> trace;
  DeviceOptions typed;
  DeviceRequest device;
};

// The paths for this many outputs, once it is sure that writing them and the trace loses nothing.
absl::StatusOr<std::vector<std::string>> ChooseOutputPaths(const RunOptions& options, size_t count);

struct RunSummary {
  std::string headline;
  std::vector<std::string> input_types;
  std::vector<std::string> paths;  // These three have an entry for each output that was written.
  std::vector<std::string> output_types;
  std::vector<std::string> previews;
  Timeline timeline;
  std::string remarks;  // Whole lines.
};

// Writes the trace too, and gives the exit code.
int Conclude(const RunOptions& options, const RunSummary& summary);

// Each gives the exit code.
int RunOnPlugin(const RunOptions& options, const pjrt::Plugin& plugin,
                plugin::ProgramSource source);
int RunOnOwnRuntime(const RunOptions& options, const std::string& why_not_xla);

}  // namespace xla_dev::run

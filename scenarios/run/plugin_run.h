#pragma once

// What `run` and its worker say to each other, when the program runs on a plug-in.

#include <string>
#include <vector>

#include "scenarios/plugin/program_file.h"
#include "scenarios/worker/worker.h"
#include "xla_dev/base/timeline.h"

namespace xla_dev::run {

struct PluginRequest {
  // In this order. Each has a time limit and an exit status of its own.
  enum class Stage : uint8_t { kOpen, kCompile, kRun, kWrite };

  Stage stage = Stage::kOpen;
  pjrt::ClientOptions client;
  plugin::ProgramSource source;  // To compile.
  bool traces = false;           // Runs it a second time, so that the first one's time is its own.
  std::vector<std::string> paths;  // To write.
};

struct PluginReply {
  // Once compiled.
  std::string name;
  std::string platform;
  bool has_profiler = false;
  Nanos compile_time = 0;
  std::vector<std::string> input_types;
  std::vector<std::string> result_types;

  // Once run.
  Nanos run_time = 0;
  std::string checked_against;  // Empty if nothing.
  std::string mismatch;         // With the expected results.
  std::vector<std::string> previews;
  Timeline timeline;
};

inline constexpr const char* kService = "run";
absl::Status Serve(Worker& worker);

}  // namespace xla_dev::run

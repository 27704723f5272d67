#pragma once

// What `run` and its worker say to each other.

#include <string>
#include <vector>

#include "scenarios/engine/loaded_program.h"
#include "scenarios/worker/worker.h"
#include "xla_dev/base/timeline.h"

namespace xla_dev::run {

// The stages of a run, in order. Each has its own time limit, which the watchdog enforces.
enum class Stage : uint8_t {
  kOpening,
  kLoading,  // XLA compiles here. The runtime only parses.
  kUploading,
  kCompiling,
  kEvaluating,
  kRunning,
  kDownloading,
  kWriting
};

struct RunRequest {
  Stage stage = Stage::kOpening;  // kOpening, kLoading, kRunning or kWriting.
  Engine engine;
  std::vector<int> ordinals;  // One, or none for the first that is usable.
  engine::ProgramSource source;
  int devices = 1;
  bool must_compile = false;
  bool traces = false;  // Traces a second run, so that tracing does not slow the first.
  Nanos timeout = 0;
  std::vector<std::string> paths;  // The files to which kWriting writes the results.
};

struct RunReply {
  // Filled in by kLoading.
  std::string name;
  std::vector<std::string> input_types;
  std::vector<std::string> result_types;
  // Names the constants that the file lacks, if they got random values.
  std::string missing_constants;

  // Filled in by kRunning.
  std::string how;  // "compiled by jaxlib 0.12.2 in…"
  engine::ResultCheck check;
  std::string mismatch;  // How the results differ from the expected ones, if they do.
  double share_not_finite = 0;
  std::vector<std::string> previews;
  bool names_operations = true;
  Timeline timeline;
};

inline constexpr const char* kService = "run";
absl::Status Serve(Worker& worker);

// Makes the folder, and gives the paths of out0.npy and so on. Refuses a folder in which an earlier
// run's further outputs would be taken for this one's, or these for a program's expected results.
absl::StatusOr<std::vector<std::string>> PrepareOutputs(const std::string& folder, size_t count,
                                                        std::span<const std::string> input_files);

}  // namespace xla_dev::run

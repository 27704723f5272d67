#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "pjrt/program.h"

namespace xla_dev::plugin {

// What a worker needs of the user's program.
struct ProgramSource {
  pjrt::Program program;
  std::string hlo_text;                     // If it came as that, for the evaluator.
  std::vector<std::string> input_files;     // If none, the inputs are random.
  std::vector<std::string> expected_files;  // The results for those inputs, if they are known.
  uint64_t seed = 0;
};

// The user's program, before a compiler has been chosen for it.
struct ProgramFile {
  // `path` is a file, or a folder that has one. `input_files` take the place of a folder's.
  static absl::StatusOr<ProgramFile> Open(const std::string& path,
                                          std::span<const std::string> input_files);

  // Whether the runtime's own compiler could take it.
  bool IsLoneHloText() const;
  // The paths of all that is read.
  std::vector<std::string> Paths() const;

  // For a plug-in. An error names the file.
  absl::StatusOr<ProgramSource> ToSource() const;

  std::string path;
  std::string bytes;
  bool from_folder = false;
  std::string choice;  // A sentence, if it was chosen from several in a dump.
  std::vector<std::string> input_files;
  std::vector<std::string> expected_files;
};

inline constexpr const char* kSaveStableHlo =
    R"(  open("step.mlir", "w").write(jax.jit(step).lower(*args).as_text()))";

}  // namespace xla_dev::plugin

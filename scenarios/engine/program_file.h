#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "pjrt/program.h"

namespace xla_dev::engine {

// What a worker needs of the user's program.
struct ProgramSource {
  bool has_random_inputs() const { return input_files.empty() && expected_files.empty(); }

  std::string path;
  pjrt::Program program;                    // For XLA.
  std::string hlo_text;                     // Empty unless the file was HLO text.
  std::vector<std::string> input_files;     // If empty, the inputs are random.
  std::vector<std::string> expected_files;  // The results for those inputs, if they are known.
  uint64_t seed = 0;
  // If true, random inputs suit the program: indices stay within their table, for example.
  bool fits_random_inputs = false;
};

// The user's program, before an engine has been chosen for it.
struct ProgramFile {
  // `path` is a file, or a folder that has one. `input_files` take the place of a folder's.
  static absl::StatusOr<ProgramFile> Open(const std::string& path,
                                          std::span<const std::string> input_files);

  // Whether this is HLO text outside a folder, which the runtime's own compiler could take.
  bool IsLoneHloText() const;
  // The paths of all that is read.
  std::vector<std::string> Paths() const;

  ProgramSource ToRuntimeSource() const;
  // The jaxlib of `python` converts HLO text. An error names the file.
  absl::StatusOr<ProgramSource> ToXlaSource(const std::string& python) const;
  // InvalidArgument if an input is a pipe, which only one process could read.
  absl::Status CheckInputsAreFiles() const;

  std::string path;
  std::string bytes;
  bool from_folder = false;
  std::string dumped_name;  // The program's own name, if the folder is a dump.
  std::string choice;       // Tells the user which was chosen, if the dump has other programs.
  std::vector<std::string> input_files;
  std::vector<std::string> expected_files;
};

inline constexpr const char* kHowToSaveInputs =
    "The manual's page programs.md shows how to save a program with its real inputs";

inline constexpr const char* kSaveStableHlo =
    R"(  open("step.mlir", "w").write(jax.jit(step).lower(*args).as_text()))";

}  // namespace xla_dev::engine

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "scenarios/plugin/program_file.h"
#include "xla_dev/compiler/schedule.h"

namespace xla_dev::bench {

// What a worker needs of the user's module.
struct ModuleSource {
  std::string text;
  std::vector<std::string> input_files;  // If none, the inputs are random.
};

// A module of the user's for the runtime's own compiler, with what planning needs to know of it.
struct UserModule {
  std::string label;
  ModuleSource source;
  compiler::Work work;
  size_t steps = 0;
  bool multiplies_matrices = false;
  bool donates = false;
  size_t parameters = 0;
  int64_t parameter_bytes = 0;
  int64_t result_bytes = 0;
  int64_t scratch_bytes = 0;
};

// A module that the runtime's compilers cannot take is an error.
absl::StatusOr<UserModule> LoadUserModule(const std::string& label,
                                          const plugin::ProgramFile& file);

// Adds what to do instead, if the error is that a module does not compile.
absl::Status ExplainUncompiled(const absl::Status& error);

}  // namespace xla_dev::bench

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/compiler/schedule.h"

namespace xla_dev::bench {

// What a worker needs of the user's module.
struct ModuleSource {
  std::string text;
  std::vector<std::string> input_files;  // If none, the inputs are random.
};

// A module that the user brought, with what planning needs to know of it.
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

// Each is "[LABEL=]FILE". The label is by default the file's stem or, where stems clash, the name
// of its folder. A module that the compilers cannot take is an error. Every module must take the
// `input_files`, if there are any.
absl::StatusOr<std::vector<UserModule>> LoadUserModules(
    std::span<const std::string> specs, std::span<const std::string> input_files = {});

// Adds what to do instead, if the error is that a module does not compile.
absl::Status ExplainUncompiled(const absl::Status& error);

}  // namespace xla_dev::bench

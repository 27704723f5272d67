#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "xla_dev/hlo/module.h"
#include "xla_dev/jit/inputs.h"

namespace xla_dev {

// What a function does with arguments of one signature.
struct FunctionBody {
  // Has a parameter array for each input in turn, but for uninitialised variables. Its result
  // arrays are the tensor outputs, and then the new values of variables.
  std::shared_ptr<const HloModule> module;
  // The inputs that those new values go to.
  std::vector<size_t> updates;
  // The outputs that are variables: from the output's position to that of the input it forwards.
  std::map<size_t, size_t> forwards;

  // Sorts a run's results into outputs and updates. The variables must be locked.
  OpValues Deliver(std::span<const Argument> arguments, std::span<Tensor> results) const;
};

// Two functions with the same name, attributes and source are the same, and share executables.
struct Function {
  // For fixed shapes. InvalidArgument or Unimplemented if the text cannot be read.
  static absl::StatusOr<Function> FromHlo(std::string text, std::vector<size_t> updates = {},
                                          std::string_view file_name = "<text>");

  // Likewise. The module itself, not its text, tells this function from others.
  static Function FromModule(std::shared_ptr<const HloModule> module,
                             std::vector<size_t> updates = {});

  // Builds the body, and checks it against the arguments. An update of another type is Internal.
  absl::StatusOr<FunctionBody> Instantiate(std::span<const Argument> arguments) const;

  std::string name;
  std::map<std::string, std::string> attributes;
  // All else that `build` depends on.
  std::string source;
  // May look at the arguments' kinds and shapes, and at the values of constants.
  std::function<absl::StatusOr<FunctionBody>(std::span<const Argument>)> build;
};

}  // namespace xla_dev

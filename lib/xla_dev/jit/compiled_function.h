#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "xla_dev/jit/function.h"
#include "xla_dev/runtime/executable.h"

namespace xla_dev {

// A function, compiled for one signature on one device. Thread-safe.
class CompiledFunction {
 public:
  static absl::StatusOr<std::shared_ptr<const CompiledFunction>> Compile(
      const DeviceContext& context, const Function& function, std::span<const Argument> arguments);

  // Only enqueues. The arguments must have the signature, and their variables must be locked.
  //
  // A variable is overwritten where it lies if the program allows that and nothing else shares its
  // tensor; otherwise it gets a new one. After an error no variable has changed, except that one
  // which was being overwritten gives the error to its readers.
  absl::StatusOr<OpValues> Launch(const DeviceContext& context,
                                  std::span<Argument> arguments) const;

 private:
  // Nothing if the result needs memory of its own.
  std::optional<Tensor> TakeForOverwriting(size_t result, std::span<Argument> arguments) const;

  FunctionBody body_;  // Without its module.
  std::unique_ptr<Executable> executable_;
  std::vector<Shape> results_;
  std::vector<bool> may_overwrite_;  // For each result.
};

}  // namespace xla_dev

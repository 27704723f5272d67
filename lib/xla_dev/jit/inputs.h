#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "xla_dev/jit/device_context.h"
#include "xla_dev/jit/variable.h"

namespace xla_dev {

// What a launch op takes and gives.
using OpValue = std::variant<Tensor, std::shared_ptr<Variable>>;
using OpValues = std::vector<OpValue>;

// Which inputs of an op are special, by position. The rest are ordinary device tensors.
struct InputRoles {
  // For the usual order: constants, then ordinary arguments, then resources.
  static InputRoles Ordered(size_t constants, size_t arguments, size_t resources);

  std::vector<size_t> constants;  // Host tensors, whose values are compiled in.
  std::vector<size_t> resources;  // Variables.
};

// One input of one call.
struct Argument {
  enum class Kind : uint8_t { kConstant, kParameter, kResource };

  Kind kind = Kind::kParameter;  // An empty tensor counts as a constant.
  // For a variable, a snapshot: nothing while it is uninitialised.
  std::optional<Tensor> value;
  std::shared_ptr<Variable> variable;

  // The shape that its memory has on the device; null if it has none.
  const Shape* stored_shape() const;
};

// A call's arguments. For as long as this lives, no one else reads or writes its variables.
struct BoundInputs {
  // InvalidArgument for an input that does not suit its role or is not where it must be.
  static absl::StatusOr<BoundInputs> Bind(const DeviceContext& context, const InputRoles& roles,
                                          std::span<const OpValue> inputs);

  std::vector<Argument> arguments;
  VariableLocks locks;
};

}  // namespace xla_dev

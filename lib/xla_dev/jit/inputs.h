#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include <absl/container/inlined_vector.h>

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

// Bytes that are equal exactly when one executable serves both calls: the device and the way it
// stores tensors, each argument's kind, type and shape, and the values of constants.
class Signature {
 public:
  enum Detail : uint8_t { kWithValues, kWithoutValues };

  Signature(const DeviceContext& context, std::span<const Argument> arguments,
            Detail detail = kWithValues);

  void Append(uint64_t number) { words_.push_back(number); }
  void Append(std::string_view text);

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(uint64_t)};
  }

 private:
  void Append(const Dimensions& list);

  absl::InlinedVector<uint64_t, 64> words_;
};

}  // namespace xla_dev

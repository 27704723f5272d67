#include "xla_dev/jit/inputs.h"

#include <numeric>

#include "xla_dev/base/status.h"

namespace xla_dev {
namespace {

using Kind = Argument::Kind;

absl::Status AssignRole(std::span<const size_t> positions, Kind kind,
                        std::vector<Argument>& arguments) {
  for (const size_t position : positions) {
    if (position >= arguments.size()) {
      return InvalidArgument("the op has a role for input {}, but was given only {}", position,
                             arguments.size());
    }
    if (std::exchange(arguments[position].kind, kind) != Kind::kParameter) {
      return InvalidArgument("input {} has two roles", position);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckPlace(const DeviceContext& context, const Argument& argument) {
  if (!argument.value) return absl::OkStatus();
  const Tensor& tensor = *argument.value;
  if (argument.kind == Kind::kConstant) {
    return tensor.on_device() && !tensor.empty() ? InvalidArgument("a constant must be on the host")
                                                 : absl::OkStatus();
  }
  XLA_DEV_RETURN_IF_ERROR(context.CheckOnThisDevice(tensor));
  if (tensor.empty() || argument.stored_shape() != nullptr) return absl::OkStatus();
  return context.BeginRead(tensor, context.compute_stream());  // Which says why it has no value.
}

}  // namespace

InputRoles InputRoles::Ordered(size_t constants, size_t arguments, size_t resources) {
  InputRoles roles{std::vector<size_t>(constants), std::vector<size_t>(resources)};
  std::iota(roles.constants.begin(), roles.constants.end(), 0);
  std::iota(roles.resources.begin(), roles.resources.end(), constants + arguments);
  return roles;
}

const Shape* Argument::stored_shape() const {
  const ShapedBuffer* const buffer = value ? value->shaped_buffer() : nullptr;
  return buffer != nullptr ? &buffer->device_shape() : nullptr;
}

absl::StatusOr<BoundInputs> BoundInputs::Bind(const DeviceContext& context, const InputRoles& roles,
                                              std::span<const OpValue> inputs) {
  BoundInputs bound;
  std::vector<Argument>& arguments = bound.arguments;
  arguments.resize(inputs.size());
  XLA_DEV_RETURN_IF_ERROR(AssignRole(roles.constants, Kind::kConstant, arguments));
  XLA_DEV_RETURN_IF_ERROR(AssignRole(roles.resources, Kind::kResource, arguments));

  VariableLocks::Variables variables;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Argument& argument = arguments[i];
    if (argument.kind == Kind::kResource) {
      const auto* const variable = std::get_if<std::shared_ptr<Variable>>(&inputs[i]);
      if (variable == nullptr || !*variable) {
        return InvalidArgument("input {} must be a variable", i);
      }
      argument.variable = *variable;
      variables.push_back(variable->get());
    } else {
      const auto* const tensor = std::get_if<Tensor>(&inputs[i]);
      if (tensor == nullptr) return InvalidArgument("input {} must be a tensor", i);
      argument.value = *tensor;
      if (tensor->empty()) argument.kind = Kind::kConstant;
    }
  }
  if (!variables.empty()) {
    XLA_DEV_ASSIGN_OR_RETURN(bound.locks, VariableLocks::Acquire(std::move(variables)));
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].variable) arguments[i].value = VariableLocks::ValueOf(*arguments[i].variable);
    if (const absl::Status status = CheckPlace(context, arguments[i]); !status.ok()) {
      return Annotate(status, fmt::format("input {}", i));
    }
  }
  return bound;
}

Signature::Signature(const DeviceContext& context, std::span<const Argument> arguments,
                     Detail detail) {
  const DeviceContext::Shared& device = context.shared();
  words_ = {static_cast<uint64_t>(device.metadata.ordinal), device.representation,
            arguments.size()};
  for (const Argument& argument : arguments) {
    const Shape* const shape = argument.value ? &argument.value->shape() : nullptr;
    const Shape* const stored = argument.stored_shape();
    const bool stored_otherwise = stored != nullptr && *stored != *shape;
    const PrimitiveType type = shape != nullptr ? shape->element_type() : argument.variable->type();
    Append(static_cast<uint64_t>(argument.kind) << 16 | static_cast<uint64_t>(type) << 8 |
           (shape != nullptr ? 2 : 0) | (stored_otherwise ? 1 : 0));
    if (shape == nullptr) continue;
    Append(shape->dimensions());
    if (stored_otherwise) {
      Append(stored->dimensions());
      Append(stored->layout().minor_to_major());
    }
    if (stored == nullptr && detail == kWithValues) {
      const ConstBytes constant = argument.value->bytes();
      Append(std::string_view(reinterpret_cast<const char*>(constant.data()), constant.size()));
    }
  }
}

void Signature::Append(std::string_view text) {
  Append(text.size());
  const size_t start = words_.size();
  words_.resize(start + (text.size() + sizeof(uint64_t) - 1) / sizeof(uint64_t));
  text.copy(reinterpret_cast<char*>(words_.data() + start), text.size());
}

void Signature::Append(const Dimensions& list) {
  Append(list.size());
  for (const int64_t entry : list) Append(entry);
}

}  // namespace xla_dev

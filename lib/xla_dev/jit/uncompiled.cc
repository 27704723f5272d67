#include "xla_dev/jit/uncompiled.h"

#include "xla_dev/base/status.h"

namespace xla_dev {

absl::StatusOr<OpValues> RunUncompiled(Device& device, const Function& function,
                                       const InputRoles& roles, std::span<const OpValue> inputs,
                                       const EvaluatorLimits& limits) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  XLA_DEV_ASSIGN_OR_RETURN(const BoundInputs bound, BoundInputs::Bind(*context, roles, inputs));
  XLA_DEV_ASSIGN_OR_RETURN(const FunctionBody body, function.Instantiate(bound.arguments));

  std::vector<Literal> arguments;
  for (const Argument& argument : bound.arguments) {
    if (!argument.value) continue;
    XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host, argument.value->on_device()
                                                       ? context->ToHost(*argument.value)
                                                       : *argument.value);
    XLA_DEV_ASSIGN_OR_RETURN(Literal literal, on_host.AsLiteral(on_host.shape()));
    arguments.push_back(std::move(literal));
  }
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> literals,
                           Evaluate(*body.module, arguments, limits));
  arguments.clear();

  std::vector<Tensor> results;
  for (const Literal& literal : literals) {
    XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host, Tensor::FromLiteral(literal));
    XLA_DEV_ASSIGN_OR_RETURN(results.emplace_back(), context->ToDevice(on_host));
  }
  return body.Deliver(bound.arguments, results);
}

}  // namespace xla_dev

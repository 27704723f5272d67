#include "xla_dev/jit/launch_ops.h"

#include "xla_dev/base/status.h"
#include "xla_dev/jit/inputs.h"

namespace xla_dev {
namespace {

// The CompileOp's inputs again: its constants, with the RunOp's in between.
absl::StatusOr<OpValues> WithConstants(const Closure& closure, std::span<const OpValue> inputs) {
  const size_t wanted = closure.arguments.size() - closure.roles.constants.size();
  if (inputs.size() != wanted) {
    return InvalidArgument("the run takes {} inputs, not {}", wanted, inputs.size());
  }
  std::vector<bool> is_constant(closure.arguments.size());
  for (const size_t position : closure.roles.constants) is_constant[position] = true;
  OpValues all;
  all.reserve(is_constant.size());
  auto next = inputs.begin();
  for (size_t i = 0; i < is_constant.size(); ++i) {
    if (is_constant[i]) {
      all.emplace_back(*closure.arguments[i].value);
    } else {
      all.push_back(*next++);
    }
  }
  return all;
}

}  // namespace

CompileOp::CompileOp(CompilationCache& cache, Function function, InputRoles roles,
                     bool must_compile)
    : cache_(cache),
      function_(cache.Register(std::move(function))),
      roles_(std::move(roles)),
      must_compile_(must_compile) {}

absl::StatusOr<CompileOp::Result> CompileOp::Compute(Device& device,
                                                     std::span<const OpValue> inputs) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  XLA_DEV_ASSIGN_OR_RETURN(BoundInputs bound, BoundInputs::Bind(*context, roles_, inputs));
  bound.locks = {};  // The snapshots are all that is needed of the variables.
  XLA_DEV_ASSIGN_OR_RETURN(auto compiled, Compile(*context, bound.arguments));
  if (!compiled) return Result();

  std::string signature(Signature(*context, bound.arguments, Signature::kWithoutValues).bytes());
  for (Argument& argument : bound.arguments) {
    if (argument.kind == Argument::Kind::kParameter) argument.value.reset();
  }
  return Result{true, cache_.closures().Put({std::move(compiled), roles_,
                                             std::move(bound.arguments), std::move(signature)})};
}

absl::StatusOr<std::shared_ptr<const CompiledFunction>> CompileOp::Compile(
    const DeviceContext& context, std::span<const Argument> arguments) {
  if (must_compile_) return cache_.Compile(function_, context, arguments, CompileMode::kStrict);
  if (!gave_up_.ok()) return nullptr;
  auto compiled = cache_.Compile(function_, context, arguments, CompileMode::kLazy);
  if (!absl::IsUnimplemented(compiled.status())) return compiled;
  gave_up_.Update(compiled.status());
  return nullptr;
}

absl::StatusOr<OpValues> RunOp::Compute(Device& device, std::span<const OpValue> inputs,
                                        ClosureKey key) const {
  XLA_DEV_ASSIGN_OR_RETURN(Closure closure, cache_.closures().Take(key));
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  XLA_DEV_ASSIGN_OR_RETURN(const OpValues all, WithConstants(closure, inputs));
  XLA_DEV_ASSIGN_OR_RETURN(BoundInputs bound, BoundInputs::Bind(*context, closure.roles, all));
  for (const size_t position : closure.roles.resources) {
    if (bound.arguments[position].variable != closure.arguments[position].variable) {
      return InvalidArgument("input {} is not the variable that the compile op was given",
                             position);
    }
    bound.arguments[position].value =
        std::exchange(closure.arguments[position].value, std::nullopt);
  }
  if (Signature(*context, bound.arguments, Signature::kWithoutValues).bytes() !=
      closure.signature) {
    return InvalidArgument("the device or an input's shape differs from the compile op's");
  }
  return closure.function->Launch(*context, bound.arguments);
}

absl::StatusOr<OpValues> LocalLaunch::Compute(Device& device, std::span<const OpValue> inputs) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  XLA_DEV_ASSIGN_OR_RETURN(BoundInputs bound, BoundInputs::Bind(*context, compile_.roles_, inputs));
  XLA_DEV_ASSIGN_OR_RETURN(const auto compiled, compile_.Compile(*context, bound.arguments));
  return compiled->Launch(*context, bound.arguments);
}

}  // namespace xla_dev

#include "xla_dev/jit/compiled_function.h"

#include "xla_dev/base/status.h"

namespace xla_dev {
namespace {

using Regions = absl::InlinedVector<DeviceMemory, 8>;

DeviceMemory RegionOf(const Tensor& tensor) {
  return tensor.xla_tensor() == nullptr ? DeviceMemory() : tensor.shaped_buffer()->root();
}

RunOptions OptionsFor(const DeviceContext& context) {
  const DeviceContext::Shared& shared = context.shared();
  RunOptions options{.stream = &context.compute_stream(),
                     .allocator = &shared.allocator,
                     .intra_op_thread_pool = shared.backend.intra_op_thread_pool()};
  if (shared.metadata.stream_mode == StreamMode::kMulti) {
    options.stream_borrower = shared.backend.stream_borrower();
  }
  return options;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const CompiledFunction>> CompiledFunction::Compile(
    const DeviceContext& context, const Function& function, std::span<const Argument> arguments) {
  auto compiled = std::make_shared<CompiledFunction>();
  FunctionBody& body = compiled->body_;
  XLA_DEV_ASSIGN_OR_RETURN(body, function.Instantiate(arguments));
  const std::shared_ptr<const HloModule> module = std::move(body.module);
  const std::vector<Shape>& results = compiled->results_ = module->ResultArrays();

  CompileOptions options;
  std::vector<size_t> parameter_of;
  size_t parameter = 0;
  for (const Argument& argument : arguments) {
    parameter_of.push_back(parameter);
    if (const Shape* const stored = argument.stored_shape()) {
      options.stored_parameters.emplace(parameter, *stored);
    } else if (argument.value && !argument.value->empty()) {
      XLA_DEV_ASSIGN_OR_RETURN(Literal literal, argument.value->AsLiteral(argument.value->shape()));
      options.constants.emplace(parameter, std::move(literal));
    }
    parameter += argument.value ? 1 : 0;
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].element_count() == 0) continue;
    XLA_DEV_ASSIGN_OR_RETURN(options.stored_results[i], context.DeviceShape(results[i]));
  }
  for (size_t i = 0; i < body.updates.size(); ++i) {
    const size_t result = results.size() - body.updates.size() + i;
    const Shape* const stored = arguments[body.updates[i]].stored_shape();
    if (stored != nullptr && options.stored_results.contains(result) &&
        *stored == options.stored_results[result]) {
      options.aliases.push_back({parameter_of[body.updates[i]], result});
    }
  }

  const DeviceContext::Shared& shared = context.shared();
  XLA_DEV_ASSIGN_OR_RETURN(
      compiled->executable_,
      Executable::Compile(shared.backend, shared.metadata.ordinal, *module, options));
  compiled->may_overwrite_.resize(results.size());
  for (const Alias alias : compiled->executable_->aliases()) {
    compiled->may_overwrite_[alias.result] = true;
  }
  return compiled;
}

std::optional<Tensor> CompiledFunction::TakeForOverwriting(size_t result,
                                                           std::span<Argument> arguments) const {
  if (!may_overwrite_[result]) return std::nullopt;
  Argument& argument = arguments[body_.updates[result + body_.updates.size() - results_.size()]];
  const std::optional<Tensor>& current = VariableLocks::ValueOf(*argument.variable);
  if (!current || current->xla_tensor() != argument.value->xla_tensor()) return std::nullopt;
  argument.value.reset();  // The snapshot is not a reader that has to be spared.
  const bool alone = current->RefCountIsOne();
  argument.value = current;
  return alone ? current : std::nullopt;
}

absl::StatusOr<OpValues> CompiledFunction::Launch(const DeviceContext& context,
                                                  std::span<Argument> arguments) const {
  Stream& stream = context.compute_stream();
  Regions inputs;
  for (const Argument& argument : arguments) {
    if (!argument.value) continue;
    if (argument.kind != Argument::Kind::kConstant) {
      XLA_DEV_RETURN_IF_ERROR(context.BeginRead(*argument.value, stream));
    }
    inputs.push_back(RegionOf(*argument.value));
  }
  absl::InlinedVector<Tensor, 2> results;
  Regions outputs;
  for (const Shape& shape : results_) {
    std::optional<Tensor> result = TakeForOverwriting(results.size(), arguments);
    if (!result) {
      XLA_DEV_ASSIGN_OR_RETURN(result, Tensor::OnDevice(shape.element_type(), shape.dimensions(),
                                                        context.shared().allocator));
    }
    XLA_DEV_RETURN_IF_ERROR(context.BeginWrite(*result, stream));
    outputs.push_back(RegionOf(*result));
    results.push_back(*std::move(result));
  }

  const auto [status, done] = executable_->Enqueue(inputs, outputs, OptionsFor(context));
  if (!done.recorded()) return status;
  for (const Argument& argument : arguments) {
    if (argument.value) RecordUse(*argument.value, done);
  }
  for (const Tensor& result : results) {
    if (result.empty()) continue;
    RecordUse(result, done);
    result.xla_tensor()->Define(status, done);
  }
  XLA_DEV_RETURN_IF_ERROR(status);
  return body_.Deliver(arguments, results);
}

}  // namespace xla_dev

#include "xla_dev/jit/function.h"

#include <set>

#include <absl/strings/str_join.h>

#include "xla_dev/base/status.h"
#include "xla_dev/hlo/evaluator.h"
#include "xla_dev/hlo/parser.h"

namespace xla_dev {
namespace {

absl::Status CheckOutputs(const FunctionBody& body, std::span<const Argument> arguments) {
  const auto is_variable = [&](size_t input) {
    return input < arguments.size() && arguments[input].variable;
  };
  const std::vector<Shape> results = body.module->ResultArrays();
  if (body.updates.size() > results.size()) return Internal("it has more updates than results");
  const size_t tensors = results.size() - body.updates.size();

  std::set<size_t> updated;
  for (size_t i = 0; i < body.updates.size(); ++i) {
    const size_t input = body.updates[i];
    if (!is_variable(input)) return Internal("it updates input {}, which is no variable", input);
    if (!updated.insert(input).second) return Internal("it updates input {} twice", input);
    const PrimitiveType type = arguments[input].variable->type();
    if (results[tensors + i].element_type() != type) {
      return Internal("it updates input {}, a variable of {}, with {}", input, TypeName(type),
                      results[tensors + i].ToStringWithoutLayout());
    }
  }
  for (const auto& [output, input] : body.forwards) {
    if (is_variable(input) && output < tensors + body.forwards.size()) continue;
    return Internal("it cannot forward input {} as output {}", input, output);
  }
  return absl::OkStatus();
}

}  // namespace

OpValues FunctionBody::Deliver(std::span<const Argument> arguments,
                               std::span<Tensor> results) const {
  OpValues outputs;
  outputs.reserve(results.size() - updates.size() + forwards.size());
  for (Tensor& result : results.first(results.size() - updates.size())) {
    outputs.emplace_back(std::move(result));
  }
  for (const auto& [output, input] : forwards) {
    outputs.emplace(outputs.begin() + static_cast<ptrdiff_t>(output), arguments[input].variable);
  }
  for (size_t i = 0; i < updates.size(); ++i) {
    VariableLocks::ValueOf(*arguments[updates[i]].variable) =
        std::move(results.last(updates.size())[i]);
  }
  return outputs;
}

absl::StatusOr<Function> Function::FromHlo(std::string text, std::vector<size_t> updates,
                                           std::string_view file_name) {
  XLA_DEV_ASSIGN_OR_RETURN(std::shared_ptr<const HloModule> module, ParseHlo(text, file_name));
  Function function = FromModule(std::move(module), std::move(updates));
  function.source = std::move(text);
  return function;
}

Function Function::FromModule(std::shared_ptr<const HloModule> module,
                              std::vector<size_t> updates) {
  return {.name = module->name,
          .attributes = {{"updates", absl::StrJoin(updates, ",")}},
          // `build` keeps the module alive, so no other can have its address.
          .source = fmt::format("{}", static_cast<const void*>(module.get())),
          .build = [body = FunctionBody{std::move(module), std::move(updates)}](
                       std::span<const Argument>) { return body; }};
}

absl::StatusOr<FunctionBody> Function::Instantiate(std::span<const Argument> arguments) const {
  XLA_DEV_ASSIGN_OR_RETURN(FunctionBody body, build(arguments));
  if (!body.module) return Internal("{} has no module", name);
  std::vector<Shape> shapes;
  for (const Argument& argument : arguments) {
    if (argument.value) shapes.push_back(argument.value->shape());
  }
  if (const absl::Status status = CheckArguments(*body.module, shapes); !status.ok()) {
    return shapes.size() == arguments.size()
               ? status
               : Annotate(status, "an uninitialised variable is no argument");
  }
  XLA_DEV_RETURN_IF_ERROR(Annotate(CheckOutputs(body, arguments), name));
  return body;
}

}  // namespace xla_dev

#include "xla_dev/compiler/compiler.h"

#include <set>

#include "xla_dev/base/status.h"
#include "xla_dev/compiler/emit_steps.h"
#include "xla_dev/compiler/lower.h"

namespace xla_dev {
namespace {

absl::Status CheckStored(const std::map<size_t, Shape>& stored, const std::vector<Shape>& arrays) {
  for (const auto& [number, shape] : stored) {
    if (number < arrays.size() && shape.is_array() &&
        shape.element_type() == arrays[number].element_type() &&
        shape.element_count() == arrays[number].element_count()) {
      continue;
    }
    return InvalidArgument("array {} cannot be stored as {}", number, shape.ToString());
  }
  return absl::OkStatus();
}

absl::Status CheckConstants(const std::map<size_t, Literal>& constants,
                            const std::vector<Shape>& parameters) {
  for (const auto& [number, literal] : constants) {
    if (number < parameters.size() && literal.shape().IsCompatibleWith(parameters[number])) {
      continue;
    }
    return InvalidArgument("parameter {} cannot be a constant of {}", number,
                           literal.shape().ToString());
  }
  return absl::OkStatus();
}

std::vector<Alias> FittingAliases(const CompileOptions& options,
                                  const std::vector<Shape>& parameters,
                                  const std::vector<Shape>& results) {
  std::vector<Alias> fitting;
  std::set<size_t> taken_parameters;
  std::set<size_t> taken_results;
  for (const auto [parameter, result] : options.aliases) {
    if (parameter < parameters.size() && result < results.size() &&
        !options.constants.contains(parameter) && parameters[parameter] == results[result] &&
        !taken_parameters.contains(parameter) && !taken_results.contains(result)) {
      taken_parameters.insert(parameter);
      taken_results.insert(result);
      fitting.push_back({parameter, result});
    }
  }
  return fitting;
}

}  // namespace

absl::StatusOr<compiler::Schedule> MakeSchedule(const HloModule& module,
                                                const CompileOptions& options) {
  const std::vector<Shape> parameters = module.ParameterArrays();
  const std::vector<Shape> results = module.ResultArrays();
  XLA_DEV_RETURN_IF_ERROR(CheckConstants(options.constants, parameters));
  XLA_DEV_RETURN_IF_ERROR(CheckStored(options.stored_parameters, parameters));
  XLA_DEV_RETURN_IF_ERROR(CheckStored(options.stored_results, results));
  XLA_DEV_RETURN_IF_ERROR(compiler::CheckCompilable(module));

  XLA_DEV_ASSIGN_OR_RETURN(const compiler::Graph graph, compiler::Lower(module, options));
  compiler::Schedule schedule = EmitSteps(graph, Fuse(graph));
  XLA_DEV_RETURN_IF_ERROR(PlanScratch(schedule));
  GrantAliases(schedule, FittingAliases(options, parameters, results));
  AssignLanes(schedule);
  return schedule;
}

}  // namespace xla_dev

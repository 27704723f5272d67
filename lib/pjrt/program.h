#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pjrt/array.h"

namespace xla_dev::pjrt {

// A program in a form that XLA compiles.
struct Program {
  enum class Format : uint8_t { kMlir, kHloProto };

  int devices() const { return replicas * partitions; }

  std::string code;
  Format format = Format::kMlir;
  int replicas = 1;
  int partitions = 1;
  bool tupled_parameters = false;
  std::vector<size_t> donors;  // Of an HLO proto: parameters that are donated to no result by name.

  // These three come from a jax.export file. With several platforms, the first parameter selects
  // one. The other parameters are the `used_arguments` among the function's `arguments`.
  std::vector<std::string> platforms;
  size_t arguments = 0;
  std::vector<size_t> used_arguments;
};

// XLA's flags by name, such as xla_cpu_enable_fast_math.
using Flags = std::map<std::string, std::string>;

// JAX takes these two among the flags, but to XLA they are options of the build.
inline constexpr std::string_view kOptimizationLevel = "optimization_level";
inline constexpr std::string_view kMemoryFittingLevel = "memory_fitting_level";
inline bool IsEffortOption(std::string_view name) {
  return name == kOptimizationLevel || name == kMemoryFittingLevel;
}

// One parameter of the function `main` in StableHLO text.
struct MainParameter {
  std::string name;          // The user's name, such as "state['w']". Empty without source lines.
  bool is_constant = false;  // An array that the function closed over, whose values are not saved.
};

// How a compiled program uses one of its parameters.
struct ParameterUse {
  // The result that is written over the parameter, if the program donates it to one.
  std::optional<size_t> overwritten_by;
  bool is_donated = false;  // The parameter's buffer is gone after a step.
  // For a parameter that is not donated, the result that is its new value, as for updated weights.
  std::optional<size_t> updated_as;

  bool decides_control = false;  // It decides how often a loop runs, or which branch is taken.
  bool decides_work = false;     // It decides control, or the time of a sort or a library's call.
  Domain domain;
};

// What goes into one of a compiled program's results.
struct ResultOrigin {
  bool from_f16 = false;
  bool from_bf16 = false;  // Also true for a float that is narrower than bf16.
  bool is_random = false;  // XLA's own generator gives the result other values in each run.
};

// What a compiled program takes and gives.
struct Signature {
  std::string name;
  std::vector<Placement> parameters;
  std::vector<Placement> results;
  std::vector<MainParameter> declared;  // For each parameter. Blank unless it was compiled as text.
  std::vector<ParameterUse> uses;       // For each parameter.
  std::vector<ResultOrigin> origins;    // For each result.

  // XLA's cost analysis takes the body of a loop once, only the dearest branch of a conditional,
  // and nothing of a call to a library such as cuBLAS.
  bool has_uncounted_work = false;
  // The size of the tables that are looked up. The analysis may count all their rows as read.
  int64_t table_bytes = 0;

  uint32_t code_id = 0;  // A checksum of the operations, their shapes and the compiler's choices.
  std::string unrepeatable;  // The operation that is likeliest to differ from run to run, if any.
};

}  // namespace xla_dev::pjrt

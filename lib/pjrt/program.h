#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pjrt/placement.h"

namespace xla_dev::pjrt {

// A program in a form that a plug-in compiles.
struct Program {
  enum class Format : uint8_t { kMlir, kHloProto };

  int devices() const { return replicas * partitions; }

  std::string code;
  Format format = Format::kMlir;
  int replicas = 1;
  int partitions = 1;
  bool tupled_parameters = false;

  // Of a jax.export file. With several platforms, the first parameter says which one runs it. The
  // others are those of the function's `arguments` that it uses.
  std::vector<std::string> platforms;
  size_t arguments = 0;
  std::vector<size_t> used_arguments;
};

// XLA's flags by name, such as xla_cpu_enable_fast_math.
using Flags = std::map<std::string, std::string>;

// What a compiled program takes and gives.
struct Signature {
  std::string name;
  std::vector<Placement> parameters;
  std::vector<Placement> results;
  // The result that is written over each parameter, if the program donates it.
  std::vector<std::optional<size_t>> overwritten_by;

  // XLA's cost analysis takes the body of a loop once, and the dearest branch of a conditional.
  bool has_control_flow = false;
  bool uses_f16 = false;
  bool uses_bf16 = false;  // Or a float that is narrower still.
};

}  // namespace xla_dev::pjrt

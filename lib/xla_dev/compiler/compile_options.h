#pragma once

#include <map>
#include <vector>

#include "xla_dev/shape/literal.h"

namespace xla_dev {

// A result that may be written over a parameter.
struct Alias {
  size_t parameter;
  size_t result;

  bool operator==(const Alias&) const = default;
};

// Numbers are positions in the module's ParameterArrays and ResultArrays.
struct CompileOptions {
  // Parameters whose values are compiled in. Their arguments are never read.
  std::map<size_t, Literal> constants;
  // For arrays that are not stored row-major in their own dimensions: the shape that they are
  // reshaped to, with its layout.
  std::map<size_t, Shape> stored_parameters;
  std::map<size_t, Shape> stored_results;
  // Wishes. The compiler grants those that are safe.
  std::vector<Alias> aliases;
};

}  // namespace xla_dev

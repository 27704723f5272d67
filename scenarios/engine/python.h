#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

// Short questions to the user's Python. `python` is a path, or a name on the PATH.
namespace xla_dev::engine {

inline constexpr const char* kDefaultPython = "python3";

// Gives the interpreter's path. NotFound if it has no JAX, which is looked for but not imported.
absl::StatusOr<std::string> FindPythonWithJax(const std::string& python);

// The plug-ins that python3 has. None of them is loaded, nor is its package imported.
std::vector<std::string> FindInstalledPlugins();

// Converts HLO text to a proto with XLA's own parser in jaxlib. NotFound if there is no jaxlib.
absl::StatusOr<std::string> ConvertHloText(const std::string& python, const std::string& text);

}  // namespace xla_dev::engine

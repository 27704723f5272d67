#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

// What xla-dev asks of the user's Python: the `python3` on the PATH.
namespace xla_dev::plugin {

// The plug-ins in that environment. None of them is loaded, nor is its package imported.
std::vector<std::string> FindInstalledPlugins();

// An HLO proto, by XLA's own parser in jaxlib. NotFound if there is no jaxlib.
absl::StatusOr<std::string> ConvertHloText(const std::string& text);

}  // namespace xla_dev::plugin

#pragma once

#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "pjrt/client.h"

namespace xla_dev::engine {

// Finds the plug-in that is `named`, by a name or a path, or else the one for `platform`: a
// platform of the runtime's, or empty for the default. NotFound says how to install it. Nothing is
// loaded.
absl::StatusOr<pjrt::Plugin> FindPlugin(const std::optional<std::string>& named,
                                        const std::string& platform);

// Reads a JSON file with `library_path` and `create_options`, as JAX takes one.
absl::StatusOr<pjrt::Plugin> ReadPluginConfig(const std::string& path);

// The runtime's platform for the same hardware as a plug-in's, if it has one.
std::optional<std::string> OwnPlatformFor(const std::string& plugin_platform);

}  // namespace xla_dev::engine

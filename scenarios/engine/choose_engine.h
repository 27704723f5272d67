#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "pjrt/client.h"
#include "scenarios/engine/program_file.h"
#include "scenarios/worker/worker.h"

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

// What the user's flags say.
struct EngineWishes {
  std::optional<std::string> plugin;
  std::optional<std::string> python;
  std::string platform;  // Empty unless the user named one.
  bool needs_xla = false;
};

struct EngineChoice {
  // The files that the engine is loaded from, which no output may replace.
  std::vector<std::string> Paths() const;

  Engine engine;
  std::vector<ProgramSource> sources;  // One for each file.
};

// Chooses the engine that is named. Otherwise it chooses the runtime, if there are no files, or if
// they are all HLO text and a platform is named. Otherwise it chooses the JAX of `python3`, or
// failing that the device's plug-in. NotFound says what to install. Nothing is loaded.
absl::StatusOr<EngineChoice> ChooseEngine(const EngineWishes& wishes,
                                          std::span<const ProgramFile> files);

}  // namespace xla_dev::engine

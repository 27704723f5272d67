#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scenarios/engine/program_file.h"
#include "scenarios/worker/engine.h"

namespace xla_dev::engine {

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

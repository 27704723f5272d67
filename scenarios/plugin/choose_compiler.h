#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pjrt/client.h"
#include "scenarios/plugin/program_file.h"

namespace xla_dev::plugin {

struct CompilerWishes {
  std::optional<std::string> plugin;  // As typed.
  std::string platform;               // Empty unless the user named one.
  bool needs_xla = false;
};

struct CompilerChoice {
  std::optional<pjrt::Plugin> plugin;  // None for the runtime's own compiler.
  std::vector<ProgramSource> sources;  // For the plug-in, one for each file.
  std::string why_not_xla;             // Empty if the user chose against it.
};

// Real XLA, unless the files are all HLO text and either a platform is named or XLA cannot have
// them.
absl::StatusOr<CompilerChoice> ChooseCompiler(const CompilerWishes& wishes,
                                              std::span<const ProgramFile> files);

}  // namespace xla_dev::plugin

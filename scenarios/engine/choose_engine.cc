#include "scenarios/engine/choose_engine.h"

#include <algorithm>

#include "scenarios/engine/find_plugin.h"
#include "scenarios/engine/python.h"
#include "xla_dev/base/status.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev::engine {
namespace {

Engine JaxOf(std::string python, std::string platform) {
  // Without a GPU of NVIDIA's, JAX chooses: the machine may have another maker's accelerator.
  if (platform.empty() && DefaultPlatformName() != "host") platform = DefaultPlatformName();
  return {.kind = EngineKind::kJax, .platform = platform, .python = std::move(python)};
}

absl::StatusOr<Engine> ChooseXla(const EngineWishes& wishes) {
  if (wishes.python) {
    XLA_DEV_ASSIGN_OR_RETURN(const std::string python, FindPythonWithJax(*wishes.python));
    return JaxOf(python, wishes.platform);
  }
  if (!wishes.plugin) {
    if (const auto python = FindPythonWithJax(kDefaultPython); python.ok())
      return JaxOf(*python, wishes.platform);
  }
  absl::StatusOr<pjrt::Plugin> plugin = FindPlugin(wishes.plugin, wishes.platform);
  if (absl::IsNotFound(plugin.status()) && !wishes.plugin) {
    return NotFound("python3 has no JAX, and --python names no other. Without JAX, {}",
                    Message(plugin.status()));
  }
  XLA_DEV_RETURN_IF_ERROR(plugin.status());
  return Engine{.kind = EngineKind::kPlugin, .plugin = *std::move(plugin)};
}

}  // namespace

std::vector<std::string> EngineChoice::Paths() const {
  return {engine.plugin.path, engine.plugin.file, engine.python};
}

absl::StatusOr<EngineChoice> ChooseEngine(const EngineWishes& wishes,
                                          std::span<const ProgramFile> files) {
  EngineChoice choice{.engine = {.platform = wishes.platform}};
  const bool suits_runtime =
      files.empty() || (!wishes.platform.empty() && !wishes.needs_xla &&
                        std::ranges::all_of(files, &ProgramFile::IsLoneHloText));
  if (!wishes.plugin && !wishes.python && suits_runtime) {
    for (const ProgramFile& file : files) choice.sources.push_back(file.ToRuntimeSource());
    return choice;
  }
  const absl::StatusOr<Engine> xla = ChooseXla(wishes);
  if (wishes.python) XLA_DEV_RETURN_IF_ERROR(xla.status());
  for (const ProgramFile& file : files) {
    XLA_DEV_ASSIGN_OR_RETURN(choice.sources.emplace_back(),
                             file.ToXlaSource(wishes.python.value_or(kDefaultPython)));
  }
  XLA_DEV_ASSIGN_OR_RETURN(choice.engine, xla);
  return choice;
}

}  // namespace xla_dev::engine

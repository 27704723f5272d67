#include "scenarios/plugin/choose_compiler.h"

#include <algorithm>

#include "scenarios/plugin/find_plugin.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::plugin {
namespace {

absl::StatusOr<CompilerChoice> ChooseXla(const CompilerWishes& wishes,
                                         std::span<const ProgramFile> files) {
  CompilerChoice choice;
  for (const ProgramFile& file : files) {
    XLA_DEV_ASSIGN_OR_RETURN(choice.sources.emplace_back(), file.ToSource());
  }
  XLA_DEV_ASSIGN_OR_RETURN(choice.plugin, FindPlugin(wishes.plugin, wishes.platform));
  return choice;
}

}  // namespace

absl::StatusOr<CompilerChoice> ChooseCompiler(const CompilerWishes& wishes,
                                              std::span<const ProgramFile> files) {
  if (wishes.plugin || wishes.needs_xla || !std::ranges::all_of(files, &ProgramFile::IsLoneHloText))
    return ChooseXla(wishes, files);
  if (files.empty() || !wishes.platform.empty()) return CompilerChoice();
  absl::StatusOr<CompilerChoice> choice = ChooseXla(wishes, files);
  if (choice.ok()) return choice;
  const std::string cause = Message(choice.status());
  return CompilerChoice{.why_not_xla = cause.substr(0, cause.find(". Save StableHLO"))};
}

}  // namespace xla_dev::plugin

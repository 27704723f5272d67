#include "app/cli/rank_outputs.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "app/cli/console.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

std::string SafeInFileName(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return !absl::ascii_isalnum(c) && c != '-' && c != '.'; }, '_');
  if (text.starts_with('.')) text.front() = '_';
  return text;
}

absl::StatusOr<RankOutputs> RankOutputs::Choose(const std::vector<std::string>& patterns,
                                                const RunContext& context, const Rank& rank) {
  const std::string host = SafeInFileName(context.host_name);
  RankOutputs files{Outputs(rank.launched ? fmt::format("{}-{}-{}", context.kind, host, rank.number)
                                          : context.kind)};
  for (const std::string& pattern : patterns) {
    const auto has = [&](const char* mark) {
      return absl::StrReplaceAll(pattern, {{"%%", ""}}).find(mark) != std::string::npos;
    };
    if (IsStandardOutput(pattern) && !std::filesystem::path(pattern).has_extension()) {
      files.outputs.Add("-", Format::kJsonLine);
      continue;
    }
    const bool shared = pattern == "/dev/null";
    const bool of_node = has("%r") || has("%h");
    if (!shared && rank.count_on_node > 1 && !has("%r")) {
      return InvalidArgument("--out {}: the ranks would overwrite each other; put %r in the name",
                             Quote(pattern));
    }
    if (!shared && rank.count > 1 && !of_node) {
      Warn(fmt::format("Every node writes {}. On a shared disk, put %h in the name.",
                       Quote(pattern)));
    }
    const std::filesystem::path path =
        absl::StrReplaceAll(pattern, {{"%%", "%"},
                                      {"%h", host},
                                      {"%r", std::to_string(rank.number)},
                                      {"%t", TimeStamp(context.date)}});
    // Create the folder here: under mpirun or srun, the user cannot create it on each node first.
    if (std::error_code ignored; of_node || has("%t"))
      std::filesystem::create_directories(path.parent_path(), ignored);
    if ((of_node || has("%t")) && path.extension() == ".json") files.of_node.push_back(path);
    XLA_DEV_RETURN_IF_ERROR(files.outputs.AddByExtension({path}));
  }
  return files;
}

}  // namespace xla_dev
